package audit

// The two ends of a closing message that waits for a reply.
const (
	InstructionGiven Kind = "instruction_given"
	WaitEnded        Kind = "wait_ended"
)
