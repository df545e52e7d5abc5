package kinds

// An alias makes an entry of the table a second way to read and write the objects of another. Its rules are about the
// stored type, and only requests and answers have its own.
type alias struct {
	of   *Kind
	show func(stored Object) Object
	take func(sent Object) Object
}

// Stored returns the kind that this one's objects are kept as, which is nearly always itself.
func (k *Kind) Stored() *Kind {
	if k.alias == nil {
		return k
	}
	return k.alias.of
}

// Show returns a stored object as the kind's clients see it.
func (k *Kind) Show(stored Object) Object {
	if k.alias == nil {
		return stored
	}
	shown := k.alias.show(stored)
	shown.GetObjectKind().SetGroupVersionKind(k.GroupVersionKind)
	return shown
}

// Take is the way back.
func (k *Kind) Take(sent Object) Object {
	if k.alias == nil {
		return sent
	}
	return k.alias.take(sent)
}

// Empty returns an object that has nothing but its kind.
func (k *Kind) Empty() Object {
	obj := k.New()
	obj.GetObjectKind().SetGroupVersionKind(k.Stored().GroupVersionKind)
	return obj
}

// ShowThrough is Show for what a subresource reads and writes. A Scale is the same in every version of a kind.
func (k *Kind) ShowThrough(sub *Subresource, viewed Object) Object {
	if !sub.Shape.Empty() {
		return viewed
	}
	return k.Show(viewed)
}
