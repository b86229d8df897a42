mkdir store
cat >store/store.go <<'END'
package store

import (
	"encoding/json"
	"os"
	"sync"
)

type Store struct {
	mu    sync.Mutex
	path  string
	links map[string]string
}

func Open(path string) (*Store, error) {
	s := &Store{path: path, links: map[string]string{}}
	data, err := os.ReadFile(path)
	if os.IsNotExist(err) {
		return s, nil
	} else if err != nil {
		return nil, err
	}
	return s, json.Unmarshal(data, &s.links)
}

func (s *Store) Put(code, url string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.links[code] = url
	data, _ := json.Marshal(s.links)
	return os.WriteFile(s.path, data, 0o666)
}

func (s *Store) Get(code string) (string, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	url, ok := s.links[code]
	return url, ok
}
END
cat >store/store_test.go <<'END'
package store

import "testing"

func TestReopen(t *testing.T) {
	path := t.TempDir() + "/links"
	s, _ := Open(path)
	s.Put("a", "b")
	s, _ = Open(path)
	if url, _ := s.Get("a"); url != "b" {
		t.Fatal(url)
	}
}
END
