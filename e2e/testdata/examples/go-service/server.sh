cat >main.go <<'END'
package main

import (
	"cmp"
	"encoding/json"
	"log"
	"net/http"
	"os"
	"strings"

	"links/code"
	"links/store"
)

func main() {
	links, err := store.Open(cmp.Or(os.Getenv("LINKS_FILE"), "links.json"))
	if err != nil {
		log.Fatal(err)
	}
	http.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("POST /links", func(w http.ResponseWriter, r *http.Request) {
		var body struct{ URL string }
		if json.NewDecoder(r.Body).Decode(&body) != nil || !strings.HasPrefix(body.URL, "http://") && !strings.HasPrefix(body.URL, "https://") {
			w.WriteHeader(400)
		} else if links.Put(code.For(body.URL), body.URL) != nil {
			w.WriteHeader(500)
		} else {
			w.WriteHeader(201)
			json.NewEncoder(w).Encode(map[string]string{"code": code.For(body.URL)})
		}
	})
	http.HandleFunc("GET /{code}", func(w http.ResponseWriter, r *http.Request) {
		if url, ok := links.Get(r.PathValue("code")); ok {
			http.Redirect(w, r, url, 302)
		} else {
			w.WriteHeader(404)
		}
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}
END
