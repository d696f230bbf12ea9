package main

// agentCommands run on the agent's machine.
type agentCommands struct{}
