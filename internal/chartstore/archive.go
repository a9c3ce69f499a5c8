package chartstore

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"

	"github.com/klauspost/compress/gzip"
)

var driveLetter = regexp.MustCompile(`^[a-zA-Z]:/`)

// unpack reads a chart archive by Helm's rules. If last is not empty, it stops
// after the file of that name.
//
// Helm's own reader is slower, cannot stop early, takes any number of files, and never
// reaches the checksum at the end of the stream.
func unpack(where string, archive []byte, last string) (files []file, size int64, err error) {
	damaged := func(err error) error {
		return fmt.Errorf("%s is not a sound chart archive: %w; fetch or package it again", where, err)
	}
	if bytes.HasPrefix(archive, []byte("version https://git-lfs")) {
		return nil, 0, fmt.Errorf("%s is a Git LFS pointer, not a chart archive; run `git lfs pull`", where)
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, 0, damaged(err)
	}
	// Headers and padding get as much room as the files do.
	stream := io.LimitReader(unzipped, 2*maxChart)
	entries := tar.NewReader(stream)
	var total tally
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, 0, damaged(err)
		}
		if header.FileInfo().IsDir() || header.Typeflag == tar.TypeXGlobalHeader || header.Typeflag == tar.TypeXHeader {
			continue
		}
		name, isInside := nameInChart(header.Name)
		if !isInside {
			return nil, 0, damaged(fmt.Errorf("%q lies outside the chart's folder", header.Name))
		}
		if err := total.add(name, header.Size); err != nil {
			return nil, 0, fmt.Errorf("%s/%w", where, err)
		}
		data := make([]byte, max(header.Size, 0))
		if _, err := io.ReadFull(entries, data); err != nil {
			return nil, 0, damaged(err)
		}
		files = append(files, file{name, &content{stored: data}})
		if name == last {
			return files, total.bytes, nil
		}
	}
	// Like Helm, put up with padding after the gzip stream.
	unzipped.Multistream(false)
	if _, err := io.Copy(io.Discard, stream); err != nil && !errors.Is(err, gzip.ErrHeader) {
		return nil, 0, damaged(err)
	}
	if len(files) == 0 {
		return nil, 0, damaged(errors.New("it holds no files"))
	}
	return files, total.bytes, nil
}

// nameInChart drops the archive's top folder from a name.
func nameInChart(inArchive string) (name string, isInside bool) {
	separator := "/"
	if strings.Contains(inArchive, `\`) {
		separator = `\`
	}
	top, name, _ := strings.Cut(inArchive, separator)
	name = path.Clean(strings.ReplaceAll(name, separator, "/"))
	isOutside := path.IsAbs(name) || name == "." || strings.HasPrefix(name, "..") || driveLetter.MatchString(name)
	return name, !isOutside && top != chartFile
}
