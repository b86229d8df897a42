package order

import (
	"fmt"
	"time"

	"harness.example/harness/internal/repo"
)

// Every commit has the repository in one place, and the commit before it as its
// parent, so that git sends only the files that changed.
const filesFolder, messageFile = "files", "message"

// Pack commits trees one after the other. The last also holds message, if any.
func Pack(store *repo.Store, parent repo.Hash, message []byte, wholes ...*repo.Tree) (repo.Hash, error) {
	for i, whole := range wholes {
		top := (*repo.Tree)(nil).Graft(filesFolder, whole)
		if i == len(wholes)-1 && message != nil {
			file, err := store.AddFile(message)
			if err != nil {
				return repo.Hash{}, err
			}
			top = top.With([]repo.Change{{Path: messageFile, New: file}})
		}
		// With a fixed time, a worker that has seen the same files has the commit too.
		var err error
		if err = store.Put(whole); err == nil {
			parent, err = store.Commit(top, parent, "For a worker of harness", time.Unix(1e9, 0).UTC())
		}
		if err != nil {
			return repo.Hash{}, err
		}
	}
	return parent, nil
}

// Unpack opens the message in a commit.
func Unpack[T Order | Reply](store *repo.Store, id repo.Hash, key Key) (*T, error) {
	commit, err := store.ReadCommit(id)
	if err != nil {
		return nil, err
	}
	top, err := store.Part(commit.Tree, nil, nil)
	if err != nil {
		return nil, err
	}
	file, found := top.Get(messageFile)
	if !found {
		return nil, fmt.Errorf("commit %s in the git remote was not written by harness", id)
	}
	sealed, err := store.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return Open[T](key, sealed)
}

// Tree loads a tree that was packed, sharing what it can with like.
func Tree(store *repo.Store, id string, like *repo.Tree) (*repo.Tree, error) {
	if empty := new(repo.Tree); id == empty.ID().String() { // it is in no commit
		return empty, nil
	}
	return store.Tree(repo.ParseHash(id), like)
}
