package main

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
)

// stateFile keeps a sandbox across restarts. With no path it keeps nothing.
type stateFile struct {
	path string
	mu   sync.Mutex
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

// write takes the snapshot under the lock, so that an older one never replaces a
// newer one.
func (f *stateFile) write(snapshot func() []byte) error {
	if f.path == "" {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := replaceFile(f.path, snapshot(), 0o600); err != nil {
		return fmt.Errorf("the sandbox could not be saved: %w; choose another file with -state", err)
	}
	return nil
}

// replaceFile leaves either the old content or the new.
func replaceFile(path string, data []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".sonarview-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err = errors.Join(err, file.Chmod(mode), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
