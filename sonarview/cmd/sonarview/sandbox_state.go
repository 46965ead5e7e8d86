package main

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"

	"github.com/sonarview-go/sonarsign/sonarview/internal/atomicfile"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
)

// stateFile keeps a sandbox across restarts. With no path it keeps nothing.
type stateFile struct {
	path string
	mu   sync.Mutex
	room int // how many bytes of changes may yet be added before the file is written anew
}

// findStateFile gives each port a file of its own by default, so that two
// sandboxes which run at once never share one.
func findStateFile(chosen, addr string) (*stateFile, error) {
	_, port, _ := net.SplitHostPort(addr)
	if chosen != "" || port == "0" { // A port that the system picks is never the same again.
		return &stateFile{path: chosen}, nil
	}
	folder, err := os.UserConfigDir()
	if err != nil {
		return nil, usagef("there is no folder to keep the sandbox in (%w); name a file with -state", err)
	}
	return &stateFile{path: filepath.Join(folder, "sonarview", "sandbox-"+port+".json")}, nil
}

// read returns nothing if nothing was saved.
func (f *stateFile) read() ([]byte, error) {
	switch info, err := os.Stat(f.path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err == nil && !info.Mode().IsRegular():
		return nil, usagef("%s is not an ordinary file; name one with -state", f.path)
	}
	return os.ReadFile(f.path)
}

// write adds the provider's changes to the file. It writes the whole state only
// when the changes have outgrown it, so the cost of a change does not grow with
// the state. The lock keeps the changes in order.
func (f *stateFile) write(provider *sonarviewtest.Server) error {
	if f.path == "" {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.room > 0 {
		changes := provider.SaveChanges()
		if f.room -= len(changes); appendFile(f.path, changes) == nil {
			return nil
		}
	}
	f.room = 0 // After a failure, the file lacks changes that the provider will not give again.
	whole := provider.Save()
	if err := replaceFile(f.path, whole, 0); err != nil {
		return fmt.Errorf("the sandbox could not be saved: %w; choose another file with -state", err)
	}
	f.room = len(whole)
	return nil
}

// compact leaves the file as one JSON value.
func (f *stateFile) compact(provider *sonarviewtest.Server) error {
	f.mu.Lock()
	f.room = 0
	f.mu.Unlock()
	return f.write(provider)
}

func appendFile(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// replaceFile leaves either the old content or the new. With a mode of 0, the file keeps
// its permissions, and a new one is private.
func replaceFile(path string, data []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, func(file *os.File) error {
		_, err := file.Write(data)
		if err == nil && mode != 0 {
			err = file.Chmod(mode)
		}
		return err
	})
}
