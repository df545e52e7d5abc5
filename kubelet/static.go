package kubelet

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/orrery-k8s/orrery/internal/loop"
	"github.com/orrery-k8s/orrery/internal/pods"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"

	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// A static pod is a file in the node's manifest folder. The kubelet runs it with or without an API server, which is how
// kubeadm starts the API server itself.

const (
	sourceAnnotation = "kubernetes.io/config.source"
	hashAnnotation   = "kubernetes.io/config.hash"
	maxManifest      = 1 << 20
)

// isStatic does not go by the annotation alone, which anyone can give to a pod.
func isStatic(pod *corev1.Pod) bool {
	return pod != nil && pod.ResourceVersion == "" && pod.Annotations[hashAnnotation] != ""
}

type manifests struct {
	files map[string]manifest // by name; only for readManifests

	mu   sync.Mutex
	pods map[loop.Key]*corev1.Pod
}

type manifest struct {
	content, trouble string
	pod              *corev1.Pod // the last that it held
}

func (m *manifests) get(key loop.Key) *corev1.Pod {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.pods[key]
}

func (m *manifests) all() []*corev1.Pod {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.pods))
}

func (k *kubelet) followManifests(ctx context.Context) {
	if k.options.ManifestDir != "" {
		wait.Until(k.readManifests, 500*time.Millisecond, ctx.Done())
	}
}

// readManifests wakes each static pod that has come, gone or changed.
func (k *kubelet) readManifests() {
	entries, _ := os.ReadDir(k.options.ManifestDir) // without a folder there are none
	files, now := map[string]manifest{}, map[loop.Key]*corev1.Pod{}
	for _, entry := range entries {
		name := filepath.Join(k.options.ManifestDir, entry.Name())
		if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		files[name] = k.readManifest(name, k.manifests.files[name])
		if pod := files[name].pod; pod != nil { // of two files with one pod's name, the first counts
			now[loop.KeyOf(pod)] = cmp.Or(now[loop.KeyOf(pod)], pod)
		}
	}
	k.manifests.mu.Lock()
	before := k.manifests.pods
	k.manifests.files, k.manifests.pods = files, now
	k.manifests.mu.Unlock()
	for key, pod := range before {
		if now[key] == nil || now[key].UID != pod.UID {
			k.notes.interruptIfDeleted(pod, nil)
			k.Wake(key, 0)
		}
	}
	for key := range now {
		if before[key] == nil {
			k.Wake(key, 0)
		}
	}
}

// readManifest keeps the pod that a file had if the file has since been spoilt, or is only half saved.
func (k *kubelet) readManifest(name string, before manifest) manifest {
	content, err := readText(name)
	if err == nil && content == before.content && before != (manifest{}) {
		return before
	}
	now := manifest{content: content, pod: before.pod}
	var pod *corev1.Pod
	if err == nil {
		pod, err = parseManifest(content, k.options.NodeName)
	}
	if err == nil {
		now.pod = pod
	} else if now.trouble = err.Error(); now.trouble != before.trouble {
		k.Log.Tell(k.Name, "cannot use the manifest %s: %v", name, err)
	}
	return now
}

func readText(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxManifest+1))
	if len(content) > maxManifest {
		return "", errors.New("it is larger than 1 MiB")
	}
	return string(content), err
}

// parseManifest returns a file's pod. Its UID is a hash, so any change to it makes another pod, which replaces it.
func parseManifest(content, node string) (*corev1.Pod, error) {
	var found []*corev1.Pod
	for documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(content))); ; {
		document, err := documents.Read()
		var pod *corev1.Pod
		if errors.Is(err, io.EOF) {
			break
		} else if err := cmp.Or(err, yaml.UnmarshalStrict(document, &pod)); err != nil {
			return nil, fmt.Errorf("it is not a Pod: %w", err)
		} else if pod != nil {
			found = append(found, pod)
		}
	}
	if len(found) != 1 || found[0].Kind != "Pod" || found[0].APIVersion != "v1" {
		return nil, errors.New("it must hold exactly one object, with apiVersion v1 and kind Pod")
	}
	from := found[0]
	pod := &corev1.Pod{Spec: from.Spec}
	pod.Name, pod.Namespace, pod.Labels = from.Name+"-"+node, cmp.Or(from.Namespace, corev1.NamespaceDefault), from.Labels
	pod.Annotations, pod.Spec.NodeName = labels.Merge(from.Annotations, labels.Set{sourceAnnotation: "file"}), node
	pod.Spec.Tolerations = append(pod.Spec.Tolerations,
		corev1.Toleration{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute})
	encoded, err := json.Marshal(pod)
	hash := sha256.Sum256(encoded)
	pod.UID = types.UID(hex.EncodeToString(hash[:16]))
	pod.Annotations[hashAnnotation] = string(pod.UID)
	pods.Default(pod)
	return pod, cmp.Or(err, checkNames(pod), pods.CheckStandsAlone(&pod.Spec))
}

// checkNames checks what becomes part of a path on the node. The API server checks the rest, when it is shown the mirror.
func checkNames(pod *corev1.Pod) error {
	if len(pod.Spec.Containers) == 0 {
		return errors.New("spec.containers: Required value")
	}
	var errs []error
	seen := map[string]bool{}
	check := func(what, name string, complaints []string) {
		if seen[what+name] {
			complaints = append(complaints, "there are two")
		}
		if seen[what+name] = true; len(complaints) > 0 {
			errs = append(errs, fmt.Errorf("the %s name %q: %s", what, name, complaints[0]))
		}
	}
	check("pod", pod.Name, validation.IsDNS1123Subdomain(pod.Name))
	check("namespace", pod.Namespace, validation.IsDNS1123Label(pod.Namespace))
	for container := range pods.Containers(&pod.Spec) {
		check("container", container.Name, validation.IsDNS1123Label(container.Name))
	}
	for _, volume := range pod.Spec.Volumes {
		check("volume", volume.Name, validation.IsDNS1123Label(volume.Name))
	}
	return cmp.Or(errs...)
}
