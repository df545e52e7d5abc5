package rights

import (
	"cmp"
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/orrery-k8s/orrery/internal/pki"
)

// A Binding is a RoleBinding or a ClusterRoleBinding. It is the binding that says where a role counts: a ClusterRole
// in a RoleBinding gives rights in that one namespace.
type Binding struct {
	Namespace, Name string // a ClusterRoleBinding has no namespace
	Role            rbacv1.RoleRef
	Subjects        []rbacv1.Subject
}

// OfNamespace and OfCluster bring the two kinds into one shape.
func OfNamespace(b *rbacv1.RoleBinding) Binding {
	return Binding{b.Namespace, b.Name, b.RoleRef, b.Subjects}
}

func OfCluster(b *rbacv1.ClusterRoleBinding) Binding {
	return Binding{"", b.Name, b.RoleRef, b.Subjects}
}

// String names the binding as an access review does, with the name before the namespace.
func (b Binding) String() string {
	if b.Namespace == "" {
		return fmt.Sprintf("ClusterRoleBinding %q of %s %q", b.Name, b.Role.Kind, b.Role.Name)
	}
	return fmt.Sprintf("RoleBinding %q of %s %q", b.Name+"/"+b.Namespace, b.Role.Kind, b.Role.Name)
}

// A Holder is a user or a group. A ServiceAccount is only a user with a long name.
type Holder struct {
	Name    string
	IsGroup bool
}

// Holder returns who one of the binding's subjects is.
func (b Binding) Holder(subject rbacv1.Subject) Holder {
	if subject.Kind == rbacv1.ServiceAccountKind {
		return Holder{Name: pki.ServiceAccount(cmp.Or(subject.Namespace, b.Namespace), subject.Name).User}
	}
	return Holder{subject.Name, subject.Kind == rbacv1.GroupKind}
}

// Includes reports whether a user is the holder, or is in it.
func (h Holder) Includes(who pki.Identity) bool {
	return h.IsGroup && who.In(h.Name) || !h.IsGroup && who.User == h.Name
}
