package apiserver

import (
	"net/http"
	"slices"

	"github.com/go-chi/chi/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiversion "k8s.io/apimachinery/pkg/version"

	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
)

// Discovery is how kubectl learns that "deploy" means /apis/apps/v1/.../deployments. It is all read off the table.

func serveCoreVersions(w http.ResponseWriter, r *request) error {
	if wantsAggregated(r) {
		return serveAggregated(w, r, metav1.APIGroup{Versions: []metav1.GroupVersionForDiscovery{{Version: "v1"}}})
	}
	return sendJSON(w, r, &metav1.APIVersions{
		TypeMeta: metav1.TypeMeta{Kind: "APIVersions"}, Versions: []string{"v1"},
		ServerAddressByClientCIDRs: []metav1.ServerAddressByClientCIDR{{ClientCIDR: "0.0.0.0/0", ServerAddress: r.Host}},
	})
}

func serveGroups(w http.ResponseWriter, r *request) error {
	if wantsAggregated(r) {
		return serveAggregated(w, r, groups(r.table)...)
	}
	return sendJSON(w, r, &metav1.APIGroupList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIGroupList"}, Groups: groups(r.table)})
}

func serveGroup(w http.ResponseWriter, r *request) error {
	for _, group := range groups(r.table) {
		if group.Name == chi.URLParam(r.Request, "group") {
			group.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "APIGroup"}
			return sendJSON(w, r, &group)
		}
	}
	return errNotFound
}

// groups returns the named groups. The core group, whose name is empty, is older than groups and lives under /api.
func groups(table kinds.Table) (groups []metav1.APIGroup) {
	for _, kind := range table {
		if kind.Group == "" {
			continue
		}
		version := metav1.GroupVersionForDiscovery{GroupVersion: kind.GroupVersion().String(), Version: kind.Version}
		i := slices.IndexFunc(groups, func(g metav1.APIGroup) bool { return g.Name == kind.Group })
		if i < 0 {
			i, groups = len(groups), append(groups, metav1.APIGroup{Name: kind.Group})
		}
		if group := &groups[i]; !slices.Contains(group.Versions, version) {
			group.Versions = append(group.Versions, version)
			slices.SortFunc(group.Versions, func(a, b metav1.GroupVersionForDiscovery) int { // v2, v1, v1beta1, v1alpha1
				return apiversion.CompareKubeAwareVersionStrings(b.Version, a.Version)
			})
			group.PreferredVersion = group.Versions[0]
		}
	}
	return groups
}

func serveResources(w http.ResponseWriter, r *request) error {
	list := metav1.APIResourceList{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: r.resource.GroupVersion().String(),
	}
	for _, kind := range r.table {
		if kind.GroupVersion() != r.resource.GroupVersion() {
			continue
		}
		list.APIResources = append(list.APIResources, metav1.APIResource{
			Name: kind.Resource, SingularName: kind.Singular(), Namespaced: kind.Namespaced, Kind: kind.Kind,
			Verbs: kind.Verbs(), ShortNames: kind.ShortNames, Categories: kind.Categories,
		})
		for _, sub := range kind.Subresources {
			shape := kind.Shape(sub)
			resource := metav1.APIResource{
				Name:       kind.Resource + "/" + sub.Name,
				Namespaced: kind.Namespaced,
				Kind:       shape.Kind,
				Verbs:      sub.Verbs,
			}
			if shape.GroupVersion() != kind.GroupVersion() {
				resource.Group, resource.Version = shape.Group, shape.Version
			}
			list.APIResources = append(list.APIResources, resource)
		}
	}
	if list.APIResources == nil {
		return errNotFound
	}
	return sendJSON(w, r, &list)
}
