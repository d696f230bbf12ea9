package main

// policyCommands judge calls without a server.
type policyCommands struct{}
