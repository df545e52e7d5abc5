package proxy

import (
	"fmt"
	"net/netip"
	"testing"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/orrery-k8s/orrery/internal/netns"
	"github.com/orrery-k8s/orrery/proxy/internal/nft"
)

// BenchmarkReplace swaps one of a Service's three endpoints, with and without a kernel to tell.
func BenchmarkReplace(b *testing.B) {
	n := node{"node-1", netip.MustParseAddr("172.28.0.1"), netip.MustParsePrefix("10.244.1.0/24")}
	rules := func(number, last int) nft.Part {
		service := &corev1.Service{Spec: corev1.ServiceSpec{
			ClusterIP: fmt.Sprint("10.96.", number/256, ".", number%256), Ports: []corev1.ServicePort{{Protocol: "TCP", Port: 80}},
		}}
		service.Namespace, service.Name = "default", fmt.Sprint("s", number)
		slice := &discoveryv1.EndpointSlice{AddressType: "IPv4", Ports: []discoveryv1.EndpointPort{{Port: new(int32(80))}}}
		for _, host := range []int{1, 2, last} {
			slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{Addresses: []string{fmt.Sprint("10.244.2.", host)}})
		}
		part, _ := n.serviceRules(service, []*discoveryv1.EndpointSlice{slice})
		return part
	}
	for _, real := range []bool{false, true} {
		for _, services := range []int{10, 1000, 5000} {
			b.Run(fmt.Sprintf("kernel=%t/services=%d", real, services), func(b *testing.B) {
				var kernel *nft.Kernel
				if real {
					kernel = newKernel(b)
				}
				table, parts := nft.NewTable("t", kernel), map[string]nft.Part{"": n.baseRules()}
				for i := range services {
					parts[fmt.Sprint(i)] = rules(i, 3)
				}
				err := table.Reset(parts)
				for i := 0; b.Loop() && err == nil; i++ {
					err = table.Replace("0", rules(0, 4+i%2))
				}
				if err != nil {
					b.Fatal(err)
				}
			})
		}
	}
}

func newKernel(b *testing.B) (kernel *nft.Kernel) {
	if err := netns.Within(func() (err error) {
		if err = unix.Unshare(unix.CLONE_NEWNET); err == nil {
			kernel, err = nft.Open()
		}
		return err
	}); err != nil {
		b.Skip("it needs root: ", err)
	}
	b.Cleanup(func() { _ = kernel.Close() })
	return kernel
}
