package main

import (
	"context"

	"github.com/elfbot/elfbot/internal/setup"
)

type setupCommand struct{ setup.Options }

func (c *setupCommand) Run() error { return setup.Run(context.Background(), c.Options) }
