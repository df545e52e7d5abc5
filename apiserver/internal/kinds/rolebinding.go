package kinds

import (
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/validation"
)

// RoleBinding gives a Role or a ClusterRole to users, groups and ServiceAccounts, within its own namespace.
var RoleBinding = &Kind{
	GroupVersionKind: rbacv1.SchemeGroupVersion.WithKind("RoleBinding"),
	Resource:         "rolebindings",
	Namespaced:       true,
	validName:        fitsIntoURL,
	CreatedByUpdate:  true,
	Rules:            bindingRules(true, func(b *rbacv1.RoleBinding) bindingParts { return bindingParts{&b.RoleRef, b.Subjects} }),
}

// ClusterRoleBinding gives a ClusterRole in every namespace, and for what is in none.
var ClusterRoleBinding = &Kind{
	GroupVersionKind: rbacv1.SchemeGroupVersion.WithKind("ClusterRoleBinding"),
	Resource:         "clusterrolebindings",
	validName:        fitsIntoURL,
	CreatedByUpdate:  true,
	Rules:            bindingRules(false, func(b *rbacv1.ClusterRoleBinding) bindingParts { return bindingParts{&b.RoleRef, b.Subjects} }),
}

type bindingParts struct {
	role     *rbacv1.RoleRef
	subjects []rbacv1.Subject
}

func bindingRules[T Object](namespaced bool, parts func(T) bindingParts) rules[T] {
	subjects := func(title, kind string) column[T] {
		return text(title, func(b T) string { return parts(b).named(kind) }).wide()
	}
	return rules[T]{
		defaults: func(b T) { parts(b).setDefaults() },
		validate: func(c check, b T) { parts(b).validate(c, namespaced) },
		validateUpdate: func(c check, b, old T) {
			// So the right to edit a binding's subjects is not the right to give them another role.
			if role := *parts(b).role; role != *parts(old).role {
				c.at("roleRef").invalid(role, "cannot change roleRef")
			}
		},
		columns: []column[T]{
			name[T](),
			text("Role", func(b T) string { return parts(b).role.Kind + "/" + parts(b).role.Name }),
			age[T](),
			subjects("Users", rbacv1.UserKind),
			subjects("Groups", rbacv1.GroupKind),
			subjects("ServiceAccounts", rbacv1.ServiceAccountKind),
		},
	}
}

func (b bindingParts) setDefaults() {
	orDefault(&b.role.APIGroup, rbacv1.GroupName)
	for i, subject := range b.subjects {
		if subject.Kind == rbacv1.UserKind || subject.Kind == rbacv1.GroupKind {
			orDefault(&b.subjects[i].APIGroup, rbacv1.GroupName)
		}
	}
}

// validate cannot ask whether a user exists: there is no list of them.
func (b bindingParts) validate(c check, namespaced bool) {
	role := c.at("roleRef")
	oneOf(role.at("apiGroup"), b.role.APIGroup, rbacv1.GroupName)
	if namespaced {
		oneOf(role.at("kind"), b.role.Kind, "Role", "ClusterRole")
	} else {
		oneOf(role.at("kind"), b.role.Kind, "ClusterRole")
	}
	role.at("name").named(b.role.Name, content.IsPathSegmentName)
	for i, subject := range b.subjects {
		c := c.at("subjects").index(i)
		c.at("name").required(subject.Name)
		oneOf(c.at("kind"), subject.Kind, rbacv1.ServiceAccountKind, rbacv1.UserKind, rbacv1.GroupKind)
		switch subject.Kind {
		case rbacv1.UserKind, rbacv1.GroupKind:
			oneOf(c.at("apiGroup"), subject.APIGroup, rbacv1.GroupName)
		case rbacv1.ServiceAccountKind:
			followsIfSet(c.at("name"), subject.Name, validation.IsDNS1123Subdomain)
			oneOf(c.at("apiGroup"), subject.APIGroup, "")
			if !namespaced {
				c.at("namespace").required(subject.Namespace)
			}
		}
	}
}

// named lists the subjects of one kind.
func (b bindingParts) named(kind string) string {
	var names []string
	for _, subject := range b.subjects {
		if subject.Kind == kind && kind == rbacv1.ServiceAccountKind {
			names = append(names, subject.Namespace+"/"+subject.Name)
		} else if subject.Kind == kind {
			names = append(names, subject.Name)
		}
	}
	return strings.Join(names, ", ")
}
