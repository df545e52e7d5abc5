package kernel

import "net/netip"

// SocketOwners returns the PID and the arguments of the process that has each socket, for "netstat -p". The sockets of
// the pod's other containers are missing, and so are those of other users.
func (p *Process) SocketOwners() map[Socket]ProcessInfo {
	c := p.Container
	c.mu.Lock()
	defer c.mu.Unlock()
	owners := map[Socket]ProcessInfo{}
	for _, owner := range c.processes {
		if owner.shownUser.UID != p.User.UID {
			continue
		}
		for owned := range owner.sockets {
			var socket Socket
			switch owned := owned.(type) {
			case *ownedListener:
				socket.Protocol = owned.Addr().Network()
				socket.Local, _ = netip.ParseAddrPort(owned.Addr().String())
			case *ownedConn:
				socket.Protocol = owned.LocalAddr().Network()
				socket.Local, _ = netip.ParseAddrPort(owned.LocalAddr().String())
				socket.Remote, _ = netip.ParseAddrPort(owned.RemoteAddr().String())
			}
			owners[socket] = ProcessInfo{PID: owner.PID, Args: owner.shownArgs}
		}
	}
	return owners
}
