// Command pack makes the release's archives and checksums, the same on every
// system and at any time.
//
//	pack ARCHIVE NAME=FILE...   a .zip or a .tar.gz that holds each file under its name
//	pack sum FILE...            SHA-256 checksums, as sha256sum prints them
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// stamp is the time of every entry. A zip can hold none before 1980.
var stamp = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

type entry struct {
	name string
	mode fs.FileMode
	data []byte
}

func main() {
	log.SetFlags(0)
	if err := run(os.Args[1:], os.Stdout); err != nil {
		log.Fatalf("pack: %v", err)
	}
}

func run(args []string, out io.Writer) error {
	switch {
	case len(args) > 1 && args[0] == "sum":
		return sum(args[1:], out)
	case len(args) > 1 && strings.HasSuffix(args[0], ".zip"):
		return pack(args[0], args[1:], writeZip)
	case len(args) > 1 && strings.HasSuffix(args[0], ".tar.gz"):
		return pack(args[0], args[1:], writeTar)
	}
	return errors.New("give ARCHIVE NAME=FILE..., or sum FILE")
}

func sum(files []string, out io.Writer) error {
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(out, "%x  %s\n", sha256.Sum256(data), filepath.Base(file)); err != nil {
			return err
		}
	}
	return nil
}

func pack(archive string, pairs []string, write func(io.Writer, []entry) error) error {
	var entries []entry
	for _, pair := range pairs {
		name, file, _ := strings.Cut(pair, "=")
		data, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		// Modes on disk depend on the umask, and Windows has none.
		mode := fs.FileMode(0o644)
		if bytes.HasPrefix(data, []byte("\x7fELF")) {
			mode = 0o755
		}
		entries = append(entries, entry{name, mode, data})
	}
	var packed bytes.Buffer
	if err := write(&packed, entries); err != nil {
		return err
	}
	return os.WriteFile(archive, packed.Bytes(), 0o644)
}

func writeZip(out io.Writer, entries []entry) error {
	archive := zip.NewWriter(out)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.name, Method: zip.Deflate, Modified: stamp}
		header.SetMode(e.mode)
		w, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := w.Write(e.data); err != nil {
			return err
		}
	}
	return archive.Close()
}

func writeTar(out io.Writer, entries []entry) error {
	compressed := gzip.NewWriter(out)
	archive := tar.NewWriter(compressed)
	for _, e := range entries {
		if err := archive.WriteHeader(&tar.Header{Name: e.name, Mode: int64(e.mode), Size: int64(len(e.data)), ModTime: stamp}); err != nil {
			return err
		}
		if _, err := archive.Write(e.data); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}
