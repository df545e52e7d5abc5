// Package v1alpha1 is the first version of the API group demo.example.com.
//
// "make generate" turns the comments that begin with a plus into the CustomResourceDefinition and the deep-copy code.
//
// +kubebuilder:object:generate=true
// +groupName=demo.example.com
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is what a manifest has as its apiVersion.
var GroupVersion = schema.GroupVersion{Group: "demo.example.com", Version: "v1alpha1"}

// AddToScheme tells a client which Go types stand for the group's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &AppService{}, &AppServiceList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
