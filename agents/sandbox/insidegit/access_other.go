//go:build !unix

package insidegit

// There is no sandbox on other systems.

func writable(string) bool { return true }

func device(string) uint64 { return 0 }
