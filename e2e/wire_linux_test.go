package e2e

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/orrery-k8s/orrery/internal/api/podutil"
	"github.com/orrery-k8s/orrery/internal/apitest"
	"github.com/orrery-k8s/orrery/internal/local/netns"
)

// These tests open sockets directly in the network namespaces of pods, because busybox does not support UDP and a
// process for each connection is slow.

// A runningPod is a pod and its network namespace.
type runningPod struct {
	*corev1.Pod
	network *os.File
}

func idlePod(namespace, name, node string, labels map[string]string, ports ...corev1.ContainerPort) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "a", Image: "orrery/pause", Ports: ports}}},
	}
}

func startPods(t testing.TB, client kubernetes.Interface, all ...*corev1.Pod) (running []runningPod) {
	createReadyPods(t, client, all)
	for _, pod := range all {
		running = append(running, runningPod{pod, networkOf(t, pod)})
	}
	return running
}

// createReadyPods creates pods, waits until they are ready, and overwrites each with what the API server then has.
func createReadyPods(t testing.TB, client kubernetes.Interface, all []*corev1.Pod) {
	for _, pod := range all {
		apitest.Await(t, "the namespace to take a pod", func() bool {
			_, err := client.CoreV1().Pods(pod.Namespace).Create(t.Context(), pod, metav1.CreateOptions{})
			return err == nil
		})
	}
	for _, pod := range all {
		apitest.Await(t, pod.Name+" to be ready", func() bool {
			current, err := client.CoreV1().Pods(pod.Namespace).Get(t.Context(), pod.Name, metav1.GetOptions{})
			*pod = *current
			apitest.Check(t, err)
			return podutil.IsReady(pod)
		})
	}
}

func networkOf(t testing.TB, pod *corev1.Pod) *os.File {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		if cgroups, _ := os.ReadFile(process + "/cgroup"); strings.Contains(string(cgroups), "pod"+string(pod.UID)) {
			network, err := os.Open(process + "/ns/net")
			apitest.Check(t, err)
			t.Cleanup(func() { _ = network.Close() })
			return network
		}
	}
	t.Fatalf("no process is in the cgroup of %s", pod.Name)
	return nil
}

// serve replies to each connection and each datagram at an address with a word. A nil network means the test's own.
func serve(t testing.TB, network *os.File, address, word string) {
	var listener net.Listener
	var socket net.PacketConn
	apitest.Check(t, inNetwork(network, func() (err error) {
		if listener, err = net.Listen("tcp4", address); err == nil {
			socket, err = net.ListenPacket("udp4", address)
		}
		return err
	}))
	t.Cleanup(func() {
		_ = listener.Close()
		_ = socket.Close()
	})
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.WriteString(conn, word)
			_ = conn.Close()
		}
	}()
	go func() {
		for _, from, err := socket.ReadFrom(make([]byte, 8)); err == nil; _, from, err = socket.ReadFrom(make([]byte, 8)) {
			_, _ = socket.WriteTo([]byte(word), from)
		}
	}()
}

func inNetwork(network *os.File, do func() error) error {
	if network == nil {
		return do()
	}
	return netns.Within(do, network)
}

// replyTimeout is how long a reply may take before a packet counts as dropped. A caller that expects a reply retries.
const replyTimeout = time.Second

func dial(network *os.File, protocol, address string) (conn net.Conn, err error) {
	err = inNetwork(network, func() (err error) { conn, err = net.DialTimeout(protocol, address, replyTimeout); return err })
	return conn, err
}

// fetchReply connects to an address, and returns the reply or the error's text.
func fetchReply(network *os.File, protocol, address string) string {
	conn, err := dial(network, protocol, address)
	if err != nil {
		return fmt.Sprint(err)
	}
	defer conn.Close()
	return readReply(conn)
}

func readReply(conn net.Conn) string {
	_ = conn.SetDeadline(time.Now().Add(replyTimeout))
	if _, isUDP := conn.(*net.UDPConn); isUDP {
		_, _ = conn.Write([]byte("?")) // an error shows below
	}
	word := make([]byte, 100)
	n, err := conn.Read(word)
	if err != nil {
		return err.Error()
	}
	return string(word[:n])
}
