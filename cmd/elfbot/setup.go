package main

import (
	"context"

	"github.com/elfbot/elfbot/app/setup"
)

type setupCommand struct{ setup.Options }

func (c *setupCommand) Run() error { return setup.Run(context.Background(), c.Options) }
