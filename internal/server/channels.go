package server

func (sv *server) attachChannels() {}
