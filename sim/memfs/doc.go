// Package memfs is the in-memory file system of a simulated node. It follows Linux's rules, so runAsUser, fsGroup,
// defaultMode and readOnly have the effects that they have on a real node.
//
// As in Linux, a file is separate from its path:
//
//   - A [File] is an inode: content, a mode and an owner. A directory gives names to other files.
//   - A [Tree] is a mount namespace: it gives files their paths. Two containers share a volume when the same directory
//     is mounted in both of their trees.
//   - A [View] is a tree as one process sees it, with a user, a working directory and a umask. Its methods are the
//     system calls.
//   - A [Handle] is an open file.
//
// Every file belongs to a volume, which has a size limit and may be persistent. A change is either stored completely,
// or it returns an error. A container's root directory starts as the [Layer] of its image, which it shares with other
// containers until it changes a file.
//
// There are no access times, extended attributes, file locks or named pipes. A hole in a file takes up space.
//
//	file.go         files and their references; directory.go has the entries of directories
//	tree.go         mounts, and what the kubelet and the runtime do with a tree
//	lookup.go       path resolution
//	permissions.go  users, capabilities and what they may do
//	view.go         the system calls that only read; names.go, rename.go, attributes.go and handle.go have the others
//	changes.go      the changes that those calls make; store.go logs them for a persistent volume
//	volume.go       size limits
//	layer.go        images, and generated directories such as /proc
package memfs
