package channels

import (
	"errors"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/store"
)

// This file words a closing message that waits for its agent's next instruction. A reply reaches it as it does any question.

func (l locale) howToInstruct(r store.Request, typed bool) Text {
	if typed {
		return l.say("how_instruct_typed", code(r.Code, uncut), code("n "+r.Code, uncut))
	}
	return l.say("how_instruct")
}

func (l locale) endOfWait(r store.Request) Text {
	switch who := person(Name, r.End.Approver); {
	case r.End.Decision == call.Allow:
		return l.say("ended_instructed", who)
	case r.End.By == call.ByHuman:
		return l.say("ended_let_stop", who)
	}
	return l.say("ended_wait")
}

// arrival says whether an instruction has reached its agent, which only the agent's hook can tell. unknown names what to say until it has.
func (l locale) arrival(r store.Request, unknown string) Text {
	switch result := r.End.Result; {
	case r.End.Decision != call.Allow:
		return nil
	case result == nil:
		return l.say(unknown)
	case result.OK:
		return l.say("instruction_arrived")
	}
	return l.say("instruction_late")
}

// notInstructed says why the gate did not take an instruction. It is empty for any other error.
func (l locale) notInstructed(err error) Text {
	switch {
	case errors.Is(err, gate.ErrEnded):
		return l.say("instruction_late")
	case errors.Is(err, gate.ErrNoInstruction):
		return l.say("no_instruction")
	case errors.Is(err, gate.ErrBlocked):
		return l.say("instruction_blocked", code(err.Error(), 2*subjectLimit))
	case errors.Is(err, gate.ErrNotEntitled):
		return l.say("not_instructor")
	}
	return nil
}
