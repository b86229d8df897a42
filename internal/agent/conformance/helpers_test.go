package conformance

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
)

// The test binary is also the programs that agents start.
const (
	helperMCP = "serve-mcp"
	helperGet = "get"
)

// serveMCP offers the tool "ping", which answers with the variables PONG and GREETING.
func serveMCP() {
	type object = map[string]any
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var request struct {
			ID     any
			Method string
		}
		if in.Decode(&request) != nil {
			return
		}
		result, known := map[string]object{
			"initialize": {"protocolVersion": "2025-06-18", "capabilities": object{"tools": object{}}, "serverInfo": object{"name": "demo", "version": "1"}},
			"tools/list": {"tools": []object{{"name": "ping", "description": "Answers.", "inputSchema": object{"type": "object", "properties": object{}}}}},
			"tools/call": {"content": []object{{"type": "text", "text": os.Getenv("PONG") + ", " + os.Getenv("GREETING")}}},
		}[request.Method]
		switch {
		case request.ID == nil:
		case known:
			out.Encode(object{"jsonrpc": "2.0", "id": request.ID, "result": result})
		default:
			out.Encode(object{"jsonrpc": "2.0", "id": request.ID, "error": object{"code": -32601, "message": "no such method"}})
		}
	}
}

func get(url string) {
	response, err := http.Get(url)
	if err != nil {
		fmt.Println(err)
		return
	}
	defer response.Body.Close()
	io.Copy(os.Stdout, response.Body)
}
