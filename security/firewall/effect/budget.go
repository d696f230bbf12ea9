package effect

import (
	"context"
	"fmt"
)

// The budget keeps the cost of reading a call linear in its size. Its unit is about a byte of text.
const (
	baseBudget    = 512 << 10
	budgetPerByte = 24
	maxBudget     = 7 << 20

	// Step is what a statement or a path costs beside its bytes.
	Step = 32

	// lookEvery is how much may be spent between two looks at whether the caller has left.
	lookEvery = 16 << 10
)

// Budget is the work that one call may still cause. All that reads the call shares it.
type Budget struct {
	ctx          context.Context
	total, spent int
	nextLook     int
}

// NewBudget makes the budget for a call of so many bytes.
func NewBudget(ctx context.Context, size int) Budget {
	return Budget{ctx: ctx, total: min(maxBudget, baseBudget+budgetPerByte*size), nextLook: lookEvery}
}

// Overrun is the panic that ends the reading of a call from any depth. The firewall recovers it and refuses the call.
type Overrun struct {
	Limit string // completes "the limit of ..."
}

// Exceed ends the reading, since the call goes past the limit that the format describes.
func Exceed(format string, limit int) { panic(Overrun{fmt.Sprintf(format, limit)}) }

// Abandon ends the reading, since the caller has left.
func Abandon() { panic(Overrun{"the time that its caller waits"}) }

// Spend pays for work. It ends the reading if the budget is used up or the caller has left.
func (b *Budget) Spend(n int) {
	b.spent += n
	if b.spent > b.total {
		Exceed("%d KB of expanded commands and paths for a call of its size", b.total>>10)
	}
	if b.spent < b.nextLook {
		return
	}
	b.nextLook = b.spent + lookEvery
	if b.ctx.Err() != nil {
		Abandon()
	}
}
