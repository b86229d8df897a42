mkdir code
cat >code/code.go <<'END'
package code

import (
	"crypto/sha256"
	"fmt"
)

func For(url string) string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(url))) }
END
cat >code/code_test.go <<'END'
package code

import "testing"

func TestFor(t *testing.T) {
	if a := For("a"); len(a) != 8 || a == For("b") {
		t.Fatal(a)
	}
}
END
