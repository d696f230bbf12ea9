package main

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/elfbot/elfbot/agents/install"
	"github.com/elfbot/elfbot/app/server"
	"github.com/elfbot/elfbot/app/service"
	"github.com/elfbot/elfbot/internal/settings"
)

type serviceCommands struct {
	Status    serviceStatus    `cmd:"" default:"withargs" help:"Say whether it is installed, running and ready."`
	Install   serviceInstall   `cmd:"" help:"Start the server now and at each login."`
	Uninstall serviceUninstall `cmd:"" help:"Stop and remove the service. The data stays."`
}

func userService(where settings.Where) (*settings.Settings, *service.Service, error) {
	s, err := where.Load()
	if err != nil {
		return nil, nil, err
	}
	program, err := install.Program()
	if err != nil {
		return nil, nil, err
	}
	sv, err := service.New(program, s)
	return s, sv, err
}

type serviceInstall struct{ settings.Where }

func (c *serviceInstall) Run() error {
	ctx := context.Background()
	s, sv, err := userService(c.Where)
	if err != nil {
		return err
	}
	if err := server.CheckSettings(s); err != nil {
		return err
	}
	if _, err := server.Ready(ctx, s); err == nil && sv.State() != service.Running {
		return fmt.Errorf("a server is already running on %s; stop it first", s.Data)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Unsaved)) {
		fmt.Printf("Note: the service will not have this shell's %s. Put it in %s, or run `elfbot setup`.\n", settings.Variable(name), s.File.Path)
	}
	if err := sv.Install(); err != nil {
		return err
	}
	fmt.Printf("Installed %s. It starts at each login, and its log is in %s.\n", sv.File, sv.Logs)
	if err := service.EndsAtLogout(); err != nil {
		fmt.Printf("Note: %v.\n", err)
	}
	if err := server.AwaitReady(ctx, s); err != nil {
		fmt.Printf("It is not ready yet: %v.\n", err)
	}
	return nil
}

type serviceUninstall struct{ settings.Where }

func (c *serviceUninstall) Run() error {
	s, sv, err := userService(c.Where)
	if err != nil {
		return err
	}
	if sv.State() == service.NotInstalled {
		fmt.Println("No service is installed.")
		return nil
	}
	if err := sv.Uninstall(); err != nil {
		return err
	}
	fmt.Printf("Removed %s. The data in %s stays. Until a server runs, hooked agents are denied every call.\n", sv.File, s.Data)
	return nil
}

type serviceStatus struct{ settings.Where }

func (c *serviceStatus) Run() error {
	s, sv, err := userService(c.Where)
	if err != nil {
		return err
	}
	state := sv.State()
	if state == service.NotInstalled {
		fmt.Println("The service is not installed. Run `elfbot service install`.")
		return exitStatus(1)
	}
	fmt.Printf("The service is %s (%s). Its log is in %s.\n", state, sv.File, sv.Logs)
	if _, err := server.Ready(context.Background(), s); err != nil || state != service.Running {
		fmt.Println("Its server is not ready. `elfbot service install` starts it again.")
		return exitStatus(1)
	}
	fmt.Println("Its server is ready.")
	return nil
}
