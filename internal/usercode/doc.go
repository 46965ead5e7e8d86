// Package usercode is how the SDK calls its user's functions: it catches their
// panics, watches those that run too long, and reads their results.
package usercode
