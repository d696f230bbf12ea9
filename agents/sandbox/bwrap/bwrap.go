// Package bwrap adds mounts to a command line for bubblewrap, the program that makes a sandbox on Linux.
// A later mount lies over an earlier one. So each goes right after the one that it lies in, and whatever the line puts deeper still wins.
package bwrap

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/elfbot/elfbot/internal/files"
)

// PinOption is the newest of the options that a line is given. It mounts an open file, which no script can swap for a link meanwhile.
const PinOption = "--ro-bind-fd"

// access is what a mount lets a command do with the files at its place.
type access int

const (
	noMount access = iota
	covered
	readOnly
	writable
)

// option is one option with its values, and with those options that belong to it.
type option struct {
	words  []string
	access access
	place  string // with no link in it
	pinned bool   // its words are made once its file is open
}

// Line is bubblewrap's arguments.
type Line struct {
	options []option
	// Command is what runs in the sandbox.
	Command []string
}

// Parse reads a line. It needs no list of the options, since no path starts with a dash.
func Parse(args []string) (l Line) {
	if end := slices.Index(args, "--"); end >= 0 {
		args, l.Command = args[:end], args[end+1:]
	}
	var waiting []string
	for len(args) > 0 {
		length := 1
		for length < len(args) && !strings.HasPrefix(args[length], "--") {
			length++
		}
		o := option{words: slices.Concat(waiting, args[:length]), access: accessOf(args[0]), place: args[length-1]}
		if strings.HasPrefix(o.place, "/") {
			o.place = files.Real(o.place) // which is where the kernel puts it
		}
		switch last := len(l.options) - 1; {
		case args[0] == "--perms" && length < len(args):
			waiting, args = o.words, args[length:]
			continue
		case args[0] == "--remount-ro" && last >= 0 && l.options[last].place == o.place && l.options[last].access == covered:
			l.options[last].words = append(l.options[last].words, o.words...)
		default:
			l.options = append(l.options, o)
		}
		waiting, args = nil, args[length:]
	}
	return l
}

func accessOf(flag string) access {
	switch flag {
	case "--bind", "--bind-try", "--bind-fd":
		return writable
	case "--ro-bind", "--ro-bind-try", PinOption:
		return readOnly
	case "--tmpfs", "--ro-bind-data", "--dev", "--proc":
		return covered
	}
	return noMount
}

// holder returns the mount that decides about a path, and its number; -1 if there is none.
func (l Line) holder(path string) (int, option) {
	for i, o := range slices.Backward(l.options) {
		if o.access != noMount && files.Within(path, strings.TrimSuffix(o.place, "/")) {
			return i, o
		}
	}
	return -1, option{access: covered}
}

// Hides reports whether a path is out of a command's sight.
func (l Line) Hides(path string) bool {
	_, o := l.holder(path)
	return o.access == covered
}

// Covers reports whether the line hides a path by its own name.
func (l Line) Covers(path string) bool {
	_, o := l.holder(path)
	return o.access == covered && o.place == path
}

// Writable lists the places that the line opens for writing.
func (l Line) Writable() (places []string) {
	for _, o := range l.options {
		if o.access == writable {
			places = append(places, o.place)
		}
	}
	return places
}

// Open makes a folder writable, unless it is hidden. It also cannot be renamed then.
func (l *Line) Open(dir string) {
	opened := option{access: writable, place: dir, pinned: true}
	switch i, o := l.holder(dir); {
	case o.access == covered:
	case o.place == dir:
		l.options[i] = opened
	default:
		l.options = slices.Insert(l.options, i+1, opened)
	}
}

// Protect makes a path read-only. It leaves one that the line opens by name.
func (l *Line) Protect(path string) {
	if i, o := l.holder(path); o.access == writable && o.place != path {
		l.options = slices.Insert(l.options, i+1, option{access: readOnly, place: path, pinned: true})
	}
}

// Hide covers a file or a folder, with all that the line mounts in it.
func (l *Line) Hide(path string, isDir bool) {
	if l.Hides(path) {
		return
	}
	l.options = slices.DeleteFunc(l.options, func(o option) bool { return o.access != noMount && files.Within(o.place, path) })
	cover := option{words: []string{"--ro-bind", os.DevNull, path}, access: covered, place: path}
	if isDir {
		cover.words = []string{"--perms", "000", "--tmpfs", path, "--remount-ro", path}
	}
	i, _ := l.holder(path)
	l.options = slices.Insert(l.options, i+1, cover)
}

// Blank makes the hidden files in a folder read as one that is empty, where they could not be opened.
func (l *Line) Blank(dir, empty string) {
	for i, o := range l.options {
		if o.access == covered && files.Within(o.place, dir) && (slices.Contains(o.words, "--ro-bind-data") || slices.Contains(o.words, os.DevNull)) {
			l.options[i].words = []string{"--ro-bind", empty, o.place}
		}
	}
}

// Show takes the cover off one file.
func (l *Line) Show(file string) {
	l.options = slices.DeleteFunc(l.options, func(o option) bool { return o.access == covered && o.place == file })
}

// Args returns the line as it is now. The files that it opens are for the next program that starts, which must be bubblewrap.
func (l Line) Args() (args []string, err error) {
	for _, o := range l.options {
		if o.pinned {
			number, err := pin(o.place)
			if err != nil {
				return nil, err
			}
			o.words = []string{map[access]string{readOnly: PinOption, writable: "--bind-fd"}[o.access], number, o.place}
		}
		args = append(args, o.words...)
	}
	return slices.Concat(args, []string{"--"}, l.Command), nil
}

// pin opens a real path so that a child inherits it, and returns its number.
func pin(path string) (string, error) {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", &os.PathError{Op: "open", Path: path, Err: err}
	}
	number := strconv.Itoa(int(fd)) //nolint:unconvert // it is a handle on Windows
	if opened, _ := os.Readlink("/proc/self/fd/" + number); opened != path {
		return "", fmt.Errorf("%s was moved or replaced just now; run the command again", path)
	}
	return number, nil
}
