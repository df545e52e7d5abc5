package workload

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
)

// NewPod returns a pod made from a template. The API server adds five random characters to its owner's name.
func NewPod(template *corev1.PodTemplateSpec, owners []metav1.OwnerReference) *corev1.Pod {
	template = template.DeepCopy()
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: owners[0].Name + "-", OwnerReferences: owners,
			Labels: template.Labels, Annotations: template.Annotations, Finalizers: template.Finalizers,
		},
		Spec: template.Spec,
	}
}

// TemplateHash names a template. Another count of collisions gives another name.
func TemplateHash(template *corev1.PodTemplateSpec, collisions int32) string {
	encoded, _ := json.Marshal(template) // a template always encodes
	hash := fnv.New32a()
	hash.Write(strconv.AppendInt(encoded, int64(collisions), 10))
	return rand.SafeEncodeString(fmt.Sprint(hash.Sum32())) // no vowels, so no words
}
