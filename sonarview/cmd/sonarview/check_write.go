package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sonarview-go/sonarsign/sonarview/internal/atomicfile"
)

// profileTarget is where check -write saves the profile.
type profileTarget struct {
	path  string
	isNew bool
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
		return &profileTarget{path: path, isNew: true}, nil
	case err == nil:
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return nil, usagef("-write cannot use that file: %w", err)
	}
	return &profileTarget{path: path}, nil
}

func (t *profileTarget) save(profile []byte) error {
	if err := os.MkdirAll(filepath.Dir(t.path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(t.path, func(file *os.File) error {
		_, err := file.Write(profile)
		if err == nil && t.isNew {
			err = file.Chmod(0o644) // A profile holds no secret, and the service must read it.
		}
		return err
	})
}
