package channels

// closingFacts lists what a closing message says was blocked.
func (c card) closingFacts() (text Text) {
	facts, _ := c.Request.Call.Input.TakeFacts()
	if facts == nil {
		return nil
	}
	for _, list := range facts.Lists {
		text = join("\n", text, join("", c.say("blocked"), plain(":")))
		for _, line := range list.Lines {
			text = join("\n", text, code(line, min(c.detail, subjectLimit)))
		}
		if more := list.Total - len(list.Lines); more > 0 {
			text = join("\n", text, c.say("more", number(more)))
		}
	}
	return text
}
