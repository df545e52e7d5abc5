package memfs

// Usage returns the bytes in a file, or in all the files under a directory.
func (f *File) Usage() int64 {
	defer f.lock(false)()
	return f.usage()
}

func (f *File) usage() int64 {
	total := int64(len(f.content))
	for _, child := range f.children {
		total += child.usage()
	}
	return total
}
