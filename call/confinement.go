package call

import "errors"

// Confinement is the caller's word on what its sandbox means for a call. It allows nothing.
type Confinement struct {
	WritesOnly bool   `json:"writes_only,omitzero" required:"false" doc:"Leaving frees only writes: secrets stay hidden and unlisted hosts shut."`
	Rival      string `json:"rival,omitempty" doc:"Another hook that could rewrite the command, which therefore does not count as inside."`
	Futile     string `json:"futile,omitempty" doc:"Why the call would fail whatever a person answered. Where one would be asked, it is denied with this reason."`
}

func (c Confinement) check() error {
	return errors.Join(checkText("confinement.rival", c.Rival, MaxLabel), checkText("confinement.futile", c.Futile, MaxLabel))
}
