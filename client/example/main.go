// Command example asks elfbot whether `npm test` may run, and prints the answer. Set ELFBOT_URL and ELFBOT_TOKEN first.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/client"
)

func main() {
	gate := client.New(os.Getenv("ELFBOT_URL"), os.Getenv("ELFBOT_TOKEN"))
	decision, err := gate.Ask(context.Background(), call.Request{
		Tool:      "Bash",
		Input:     call.TextInput("command", "npm test"),
		Workspace: "/home/dev/project",
	})
	if err != nil {
		log.Fatalf("not checked, so not run: %v", err)
	}
	if !decision.Allowed() {
		log.Fatalf("denied by %s: %s", decision.By, decision.Reason)
	}
	fmt.Println("allowed by", decision.By)
}
