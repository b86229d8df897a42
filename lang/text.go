package lang

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"unicode/utf8"
)

const (
	maxSourceBytes = 16 << 20
	byteOrderMark  = "\xef\xbb\xbf"
)

var errTooLarge = errors.New("it is larger than 16 MB, the limit for a source file")

// readRegular looks before it opens, since opening a pipe would wait for ever.
func readRegular(fsys fs.FS, name string) ([]byte, error) {
	info, err := fs.Stat(fsys, name)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("it is a folder")
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > maxSourceBytes:
		return nil, errTooLarge
	}
	return fs.ReadFile(fsys, name)
}

func readLimited(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxSourceBytes+1))
	if len(data) > maxSourceBytes {
		return nil, errTooLarge
	}
	return data, err
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// ReadText returns a file's content as loading sees it: UTF-8 with no byte order
// mark and with LF line ends. The error names any other encoding.
func ReadText(fsys fs.FS, name string) (string, error) {
	data, err := readRegular(fsys, name)
	if err == nil {
		data, err = normalise(data)
	}
	return string(data), withoutPath(err)
}

func normalise(data []byte) ([]byte, error) {
	starts := func(mark string) bool { return bytes.HasPrefix(data, []byte(mark)) }
	switch {
	case len(data) > maxSourceBytes:
		return nil, errTooLarge
	case starts("\xff\xfe\x00\x00") || starts("\x00\x00\xfe\xff"):
		return nil, errors.New("its encoding is UTF-32; save it as UTF-8")
	case starts("\xff\xfe") || starts("\xfe\xff"):
		return nil, errors.New("its encoding is UTF-16; save it as UTF-8")
	case bytes.IndexByte(data, 0) >= 0:
		return nil, errors.New("it holds NUL bytes, so it is binary or its encoding is UTF-16; save it as UTF-8")
	case !utf8.Valid(data):
		line := 1
		for text := range bytes.Lines(data) {
			if !utf8.Valid(text) {
				break
			}
			line++
		}
		return nil, fmt.Errorf("line %d is in another encoding than UTF-8, perhaps Latin-1 or Windows-1252; save it as UTF-8", line)
	}
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	return bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n")), nil
}
