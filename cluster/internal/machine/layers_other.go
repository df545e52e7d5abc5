//go:build !linux

package machine

func WritableLayers(string) []WritableLayer { return nil }
