package kinds

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// templateColumns are the wide columns of every kind that makes pods.
func templateColumns[T Object](parts func(T) (*metav1.LabelSelector, *corev1.PodTemplateSpec)) []column[T] {
	containers := containerColumns(func(obj T) *corev1.PodTemplateSpec {
		_, template := parts(obj)
		return template
	})
	return append(containers, text("Selector", func(obj T) string {
		selector, _ := parts(obj)
		return metav1.FormatLabelSelector(selector)
	}).wide())
}

func containerColumns[T Object](template func(T) *corev1.PodTemplateSpec) []column[T] {
	return []column[T]{
		text("Containers", func(obj T) string { return containerNames(template(obj)) }).wide(),
		text("Images", func(obj T) string { return containerImages(template(obj)) }).wide(),
	}
}

func containerNames(template *corev1.PodTemplateSpec) string {
	return joined(template.Spec.Containers, func(c corev1.Container) string { return c.Name })
}

func containerImages(template *corev1.PodTemplateSpec) string {
	return joined(template.Spec.Containers, func(c corev1.Container) string { return c.Image })
}
