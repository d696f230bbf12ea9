package main

// serverCommands run and administer the server.
type serverCommands struct{}

func newServerCommands() serverCommands { return serverCommands{} }
