// Package gate is the ChannelPermissionGate: the pipeline that decides a call
// (ask.go), and the life of a request that is put to a person (open.go,
// answer.go, ending.go, wait.go, outbox.go). consent.go says whether a yes holds.
//
// A decision commits together with its audit row. The exceptions are repeated
// 429s, which are counted, and automatic decisions after store.DB.LogAsync.
// Delivering a prompt has no row of its own.
package gate
