package kubelet

import (
	"context"
	"fmt"
	"io"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// A container can leave a termination message in a file, and the kubelet copies that into the pod's status.
// The limits keep a Pod small.
const (
	maxLastWords    = 4096
	maxPodLastWords = 12 << 10
	fallbackLines   = 80
	fallbackBytes   = 2048
)

func (w *podWorker) lastWordsFile(run *runtimeapi.ContainerMetadata) string {
	return path.Join(w.podDir(), "containers", run.Name, fmt.Sprint(run.Attempt))
}

// readLastWords adds its termination message to each run that has exited.
func (w *podWorker) readLastWords(ctx context.Context) {
	share := maxPodLastWords / max(len(w.pod.Spec.InitContainers)+len(w.pod.Spec.Containers), 1)
	for name, runs := range w.state.runs {
		fallback := specOf(w.pod, name).TerminationMessagePolicy == corev1.TerminationMessageFallbackToLogsOnError
		for _, r := range runs {
			if !r.exited() {
				continue
			}
			words := w.endOf(w.lastWordsFile(r.Metadata))
			if words == "" && fallback && r.ExitCode != 0 {
				var lines strings.Builder
				_ = w.logOf(ctx, r.ContainerStatus).Copy(ctx, &lines, corev1.PodLogOptions{TailLines: new(int64(fallbackLines))}, nil)
				words = lines.String()[max(lines.Len()-fallbackBytes, 0):]
			}
			if r.Message != "" && words != "" {
				r.Message += ": "
			}
			r.Message += strings.ToValidUTF8(words[:min(len(words), share)], "?")
		}
	}
}

// endOf returns the last bytes of a file, or none.
func (k *kubelet) endOf(name string) string {
	file, err := k.host.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd)
	_, _ = file.Seek(max(size-maxLastWords, 0), io.SeekStart)
	words, _ := io.ReadAll(io.LimitReader(file, maxLastWords))
	return string(words)
}
