package proc

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
)

func play(role string, args []string) int {
	switch role {
	case "parent": // mode, script
		spec := shell(args[1], sandboxFor(args[0]))
		spec.Stdout = os.Stdout
		if args[0] == "trusted" {
			return must(RunTrusted(context.Background(), spec))
		}
		return must(Run(context.Background(), spec))
	case "serve":
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		fmt.Println(listener.Addr())
		for {
			conn := must(listener.Accept())
			fmt.Fprint(conn, "hello")
			conn.Close()
		}
	case "dial": // address
		conn, err := net.Dial("tcp", args[0])
		if err != nil {
			return 7
		}
		must(io.Copy(os.Stdout, conn))
	}
	return 0
}

func self(role string, sandbox *Sandbox, args ...string) Spec {
	program := must(os.Executable())
	return Spec{Argv: append([]string{program}, args...), Dir: "/", Env: []string{roleVariable + "=" + role}, Sandbox: sandbox}
}
