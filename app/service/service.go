// Package service runs `elfbot serve` as the user's own service, under systemd or launchd.
package service

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/kardianos/service"

	"github.com/elfbot/elfbot/internal/doctor"
	"github.com/elfbot/elfbot/internal/settings"
)

// unit replaces the library's, which is for the whole system: it would never start at login, and waits two minutes to restart.
const unit = `[Unit]
Description=elfbot, the gate that AI agents ask before they run a tool

[Service]
ExecStart=%s
ExecReload=kill -HUP $MAINPID
%sRestart=on-failure
RestartSec=2
TimeoutStopSec=30
UMask=0077
NoNewPrivileges=yes

[Install]
WantedBy=default.target
`

// State is how the service stands.
type State string

// The states.
const (
	NotInstalled State = "not installed"
	Stopped      State = "installed, but not running"
	Running      State = "running"
)

// Service is the user's elfbot service, whether or not it is installed.
type Service struct {
	File string // its unit or property list
	Logs string // where to read its output

	manager service.Service
}

// New describes a service that runs the program with these settings. It fails where the user has no service manager.
func New(program string, s *settings.Settings) (*Service, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	config := &service.Config{Name: "elfbot", Executable: program, Arguments: []string{"serve", "--data", s.Data}, EnvVars: proxies()}
	if s.File.Path != filepath.Join(s.Data, settings.FileName) {
		config.Arguments = append(config.Arguments, "--config", s.File.Path)
	}
	config.Option = service.KeyValue{"UserService": true, "RunAtLoad": true, "LogDirectory": s.Data, "SystemdScript": unitFor(config)}
	sv := &Service{}
	switch runtime.GOOS {
	case "linux":
		if err := exec.Command("systemctl", "--user", "show-environment").Run(); err != nil {
			return nil, errors.New("this session has no systemd user manager (`systemctl --user` fails), so start `elfbot serve` in some other way")
		}
		sv.File, sv.Logs = filepath.Join(home, ".config/systemd/user/elfbot.service"), "`journalctl --user -u elfbot`"
	case "darwin":
		sv.File, sv.Logs = filepath.Join(home, "Library/LaunchAgents/elfbot.plist"), filepath.Join(s.Data, "elfbot.err.log")
	default:
		return nil, fmt.Errorf("there is no user service for %s, so start `elfbot serve` in some other way", runtime.GOOS)
	}
	// The first is systemd or launchd. The library's own choice goes by process 1, which says nothing of a user's manager.
	sv.manager, err = service.AvailableSystems()[0].New(nil, config)
	return sv, err
}

// proxies are the variables that the server needs from this shell, and that elfbot.yaml cannot hold.
func proxies() map[string]string {
	found := map[string]string{}
	for _, name := range []string{"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"} {
		if value := cmp.Or(os.Getenv(name), os.Getenv(strings.ToLower(name))); value != "" {
			found[name] = value
		}
	}
	return found
}

func unitFor(config *service.Config) string {
	// The braces are the library's template syntax, and the rest is systemd's.
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "\n", `\n`, "{{", `{\x7b`).Replace
	words := []string{`"` + quote(config.Executable) + `"`}
	for _, argument := range config.Arguments {
		words = append(words, `"`+strings.ReplaceAll(quote(argument), "$", "$$")+`"`)
	}
	var environment strings.Builder
	for _, name := range slices.Sorted(maps.Keys(config.EnvVars)) {
		fmt.Fprintf(&environment, "Environment=\"%s=%s\"\n", name, quote(config.EnvVars[name]))
	}
	return fmt.Sprintf(unit, strings.Join(words, " "), environment.String())
}

// State asks the service manager.
func (s *Service) State() State {
	if _, err := os.Stat(s.File); err != nil {
		return NotInstalled
	}
	if status, _ := s.manager.Status(); status == service.StatusRunning {
		return Running
	}
	return Stopped
}

// Install replaces any earlier service, has it start at each login, and starts it now.
func (s *Service) Install() error {
	if err := s.Uninstall(); err != nil {
		return err
	}
	if err := s.manager.Install(); err != nil {
		return fmt.Errorf("installing %s: %w", s.File, errors.Join(err, os.RemoveAll(s.File)))
	}
	// A proxy's address may hold a password.
	if err := os.Chmod(s.File, 0o600); err != nil {
		return err
	}
	return s.manager.Start()
}

// Uninstall stops and removes the service, if there is one. The data directory stays.
func (s *Service) Uninstall() error {
	if s.State() == NotInstalled {
		return nil
	}
	_ = s.manager.Stop() // launchd refuses to stop one that is not running
	return s.manager.Uninstall()
}

// EndsAtLogout returns an error, with the cure, if systemd would stop the service when its user logs out. An unknown answer is no error.
func EndsAtLogout() error {
	if runtime.GOOS != "linux" {
		return nil
	}
	answer, _ := exec.Command("loginctl", "show-user", strconv.Itoa(os.Getuid()), "--property=Linger").Output()
	if strings.TrimSpace(string(answer)) != "Linger=no" {
		return nil
	}
	return errors.New("the service ends when you log out, and agents that are still running are then denied every call; run `loginctl enable-linger`")
}

// Doctor checks that an installed service runs, and outlasts a logout.
func (s *Service) Doctor() []doctor.Finding {
	state := s.State()
	if state == NotInstalled {
		return nil
	}
	findings := []doctor.Finding{{Level: doctor.OK, What: "The service is running."}}
	if state == Stopped {
		findings[0] = doctor.Finding{Level: doctor.Warn, What: "The service is " + string(state) + ".", Fix: "Run `elfbot service install`."}
	}
	if err := EndsAtLogout(); err != nil {
		what, fix, _ := strings.Cut(err.Error(), "; ")
		findings = append(findings, doctor.Finding{Level: doctor.Warn, What: what, Fix: fix})
	}
	return findings
}
