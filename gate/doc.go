// Package gate is the pipeline that decides a call, and the life of a request
// that is put to a person. Every change that it makes commits together with
// its audit row.
package gate
