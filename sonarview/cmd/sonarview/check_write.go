package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// profileTarget is where check -write saves the profile.
type profileTarget struct {
	path string
	mode fs.FileMode // 0 if the file exists, and keeps its own
}

// findProfileTarget returns nil for no path. A file that exists keeps its
// permissions, and a link still leads to it.
func findProfileTarget(path string) (*profileTarget, error) {
	if path == "" {
		return nil, nil
	}
	info, err := os.Stat(path)
	switch {
	case path == "-", err == nil && !info.Mode().IsRegular():
		return nil, usagef("-write needs the name of an ordinary file, such as profile.json, and %s is not one", path)
	case errors.Is(err, fs.ErrNotExist):
		return &profileTarget{path: path, mode: 0o644}, nil // A profile holds no secret, and the service must read it.
	case err == nil:
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return nil, usagef("-write cannot use that file: %w", err)
	}
	return &profileTarget{path: path}, nil
}

func (t *profileTarget) save(profile []byte) error { return replaceFile(t.path, profile, t.mode) }
