package order

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/json"
	"fmt"
)

// A Key is used for one order. The sealed order is in git and its key in
// Temporal, while the key to its reports is inside it, so that neither service
// can read or forge anything alone.
type Key []byte

// NewKey returns a random key.
func NewKey() Key {
	key := make(Key, 32)
	rand.Read(key)
	return key
}

func (k Key) cipher() (cipher.AEAD, error) {
	block, err := aes.NewCipher(k)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// Seal encrypts a message.
func Seal[T Order | Report | Reply](key Key, message *T) ([]byte, error) {
	aead, err := key.cipher()
	if err != nil {
		return nil, err
	}
	plain, err := json.Marshal(message)
	return aead.Seal(nil, nil, plain, fmt.Appendf(nil, "%T", message)), err
}

// Open refuses a message that was changed, or has fields that this build lacks.
func Open[T Order | Report | Reply](key Key, sealed []byte) (*T, error) {
	aead, err := key.cipher()
	if err != nil {
		return nil, err
	}
	message := new(T)
	plain, err := aead.Open(nil, nil, sealed, fmt.Appendf(nil, "%T", message))
	if err != nil {
		return nil, fmt.Errorf("a message between apply and a worker was changed on its way: %w", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(plain))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(message); err != nil {
		return nil, fmt.Errorf("apply and the worker are different builds of harness: %w", err)
	}
	return message, nil
}
