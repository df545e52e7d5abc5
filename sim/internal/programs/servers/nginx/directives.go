package nginx

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// A rule says where and how a directive may be used.
type rule struct {
	blocks           string // the blocks that it may be in
	minArgs, maxArgs int
	isBlock, repeats bool
	check            func(l *loader, d *directive) error // may be nil
}

const (
	inHTTP   = "http server location"
	inServer = "server location"
	anywhere = "main events upstream types " + inHTTP
	many     = maxWords
)

// rules has the rule for each directive that is simulated, or that changes nothing a learner would see.
var rules = sync.OnceValue(func() map[string]rule {
	table := map[string]rule{}
	add := func(names string, r rule) {
		for name := range strings.FieldsSeq(names) {
			table[name] = r
		}
	}
	once := func(names, blocks string, minArgs, maxArgs int, check func(*loader, *directive) error) {
		add(names, rule{blocks: blocks, minArgs: minArgs, maxArgs: maxArgs, check: check})
	}
	repeated := func(names, blocks string, minArgs, maxArgs int, check func(*loader, *directive) error) {
		add(names, rule{blocks: blocks, minArgs: minArgs, maxArgs: maxArgs, check: check, repeats: true})
	}

	add("events", rule{blocks: "main", isBlock: true})
	add("http", rule{blocks: "main", isBlock: true, check: checkHTTP})
	add("server", rule{blocks: "http", isBlock: true, repeats: true})
	add("types", rule{blocks: inHTTP, isBlock: true, repeats: true})
	add("upstream", rule{blocks: "http", minArgs: 1, maxArgs: 1, isBlock: true, repeats: true, check: checkUpstream})
	add("location", rule{blocks: inServer, minArgs: 1, maxArgs: 2, isBlock: true, repeats: true, check: checkLocation})

	once("user", "main", 1, 2, checkUser)
	once("pid", "main", 1, 1, nil)
	once("daemon", "main", 1, 1, checkFlag)
	once("root", inHTTP, 1, 1, checkRoot)
	once("alias", "location", 1, 1, checkRoot)
	once("try_files", inServer, 2, many, nil)
	once("internal", "location", 0, 0, nil)
	once("stub_status", inServer, 0, 1, nil)
	once("proxy_pass", "location", 1, 1, checkProxyPass)
	once("resolver", inHTTP, 1, many, checkResolver)
	once("default_type charset server_tokens proxy_http_version "+tempPaths, inHTTP, 1, 1, nil)
	once("client_max_body_size", inHTTP, 1, 1, checkSize)
	once("proxy_connect_timeout proxy_read_timeout", inHTTP, 1, 1, checkTime)
	once("expires", inHTTP, 1, 2, checkExpires)
	once("autoindex absolute_redirect port_in_redirect log_not_found proxy_intercept_errors", inHTTP, 1, 1, checkFlag)
	repeated("include", anywhere, 1, 1, nil)
	repeated("error_log", "main "+inHTTP, 1, 2, checkErrorLog)
	repeated("access_log", inHTTP, 1, many, checkAccessLog)
	repeated("log_format", "http", 2, many, nil)
	repeated("listen", "server", 1, many, checkListen)
	repeated("server_name", "server", 1, many, checkServerName)
	repeated("ssl_certificate ssl_certificate_key", "http server", 1, 1, nil)
	repeated("index", inHTTP, 1, many, nil)
	repeated("return", inServer, 1, 2, checkReturn)
	repeated("rewrite", inServer, 2, 3, checkRewrite)
	repeated("set", inServer, 2, 2, checkSet)
	repeated("allow deny", inHTTP, 1, 1, checkAccessRule)
	repeated("add_header", inHTTP, 2, 3, checkAddHeader)
	repeated("error_page", inHTTP, 2, many, checkErrorPage)
	repeated("proxy_set_header", inHTTP, 2, 2, nil)
	repeated("proxy_hide_header", inHTTP, 1, 1, nil)
	repeated("proxy_redirect", inHTTP, 1, 2, checkProxyRedirect)

	// The rest only tunes nginx.
	once("worker_processes worker_rlimit_nofile worker_priority worker_shutdown_timeout pcre_jit", "main", 1, 1, nil)
	once("worker_connections use multi_accept accept_mutex", "events", 1, 1, nil)
	once("keepalive", "upstream", 1, 1, nil)
	once("zone", "upstream", 1, 2, nil)
	once("least_conn", "upstream", 0, 0, nil)
	once("keepalive_timeout keepalive_requests keepalive_time", "upstream "+inHTTP, 1, 2, nil)
	once(`sendfile tcp_nopush tcp_nodelay gzip gzip_vary gzip_static http2 reset_timedout_connection proxy_buffering
		proxy_request_buffering ssl_prefer_server_ciphers ssl_session_tickets ssl_stapling ssl_stapling_verify
		open_file_cache_errors proxy_socket_keepalive`, inHTTP, 1, 1, checkFlag)
	once(`send_timeout client_body_timeout client_header_timeout proxy_send_timeout resolver_timeout ssl_session_timeout
		open_file_cache_valid`, inHTTP, 1, 1, checkTime)
	once(`types_hash_max_size types_hash_bucket_size server_names_hash_max_size server_names_hash_bucket_size
		variables_hash_max_size variables_hash_bucket_size proxy_headers_hash_max_size proxy_headers_hash_bucket_size
		client_body_buffer_size client_header_buffer_size sendfile_max_chunk gzip_comp_level gzip_min_length
		gzip_http_version proxy_buffer_size proxy_busy_buffers_size proxy_max_temp_file_size proxy_temp_file_write_size
		open_file_cache_min_uses ssl_ciphers ssl_ecdh_curve ssl_buffer_size`, inHTTP, 1, 1, nil)
	once("large_client_header_buffers gzip_buffers proxy_buffers output_buffers", inHTTP, 2, 2, nil)
	once("open_file_cache ssl_session_cache", inHTTP, 1, 2, nil)
	repeated("gzip_types gzip_proxied gzip_disable ssl_protocols proxy_cache_bypass", inHTTP, 1, many, nil)
	return table
})

const tempPaths = "client_body_temp_path proxy_temp_path fastcgi_temp_path uwsgi_temp_path scgi_temp_path"

// The real nginx also has these directives, and all that begin with one of otherPrefixes. Any other is a typing error.
const (
	otherDirectives = `accept_mutex_delay add_after_body add_before_body add_header_inherit add_trailer addition_types aio
		aio_write ancient_browser ancient_browser_value break chunked_transfer_encoding connection_pool_size
		create_full_put_path debug_connection debug_points directio directio_alignment disable_symlinks early_hints empty_gif
		env epoll_events etag flv geo gunzip gunzip_buffers hash http3 if if_modified_since ignore_invalid_headers ip_hash
		keepalive_disable load_module lock_file log_subrequest mail map master_process max_ranges merge_slashes
		min_delete_depth mirror mirror_request_body modern_browser modern_browser_value msie_padding msie_refresh
		open_log_file_cache override_charset postpone_output proxy_bind proxy_force_ranges proxy_limit_rate proxy_method
		proxy_no_cache proxy_set_body proxy_send_lowat random random_index read_ahead real_ip_header real_ip_recursive
		recursive_error_pages request_pool_size rewrite_log satisfy send_lowat server_name_in_redirect set_real_ip_from slice
		source_charset split_clients ssl stream subrequest_output_buffer_size thread_pool timer_resolution
		underscores_in_headers uninitialized_variable_warn valid_referers worker_aio_requests worker_cpu_affinity
		worker_rlimit_core working_directory`
	otherPrefixes = `auth_ autoindex_ charset_ client_body_in_ dav_ fastcgi_ grpc_ gzip_ http2_ http3_ limit_ lingering_ map_hash_
		memcached_ mp4 proxy_cache proxy_cookie_ proxy_ignore_ proxy_next_upstream proxy_pass_ proxy_ssl_ proxy_store quic_
		referer_hash_ scgi_ secure_link ssi ssl_client_ ssl_conf_ ssl_crl ssl_dhparam ssl_early_ ssl_ocsp ssl_password_
		ssl_reject_ ssl_session_ ssl_stapling_ ssl_trusted_ ssl_verify_ sub_filter userid uwsgi_`
)

// isListed reports whether a name is among some words, or begins with one of some prefixes.
func isListed(name, words, prefixes string) bool {
	return slices.Contains(strings.Fields(words), name) ||
		slices.ContainsFunc(strings.Fields(prefixes), func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// ruleFor returns the rule for a directive in its block.
func ruleFor(d *directive) (rule, error) {
	switch {
	case d.parent.name == "types" && d.name != "include":
		return rule{blocks: "types", maxArgs: many, repeats: true}, nil
	case d.parent.name == "upstream" && d.name == "server":
		return rule{blocks: "upstream", minArgs: 1, maxArgs: many, repeats: true, check: checkUpstreamServer}, nil
	}
	if rule, isSimulated := rules()[d.name]; isSimulated {
		return rule, nil
	}
	if isListed(d.name, otherDirectives, otherPrefixes) {
		return rule{}, notSimulatedError{fmt.Sprintf("the directive %q", d.name)}
	}
	return rule{}, fmt.Errorf("unknown directive %q", d.name)
}

// add checks a directive, and adds it to its block.
func (l *loader) add(d *directive, opensBlock bool) error {
	rule, err := ruleFor(d)
	switch {
	case err != nil:
		return err
	case !slices.Contains(strings.Fields(rule.blocks), d.parent.name):
		return fmt.Errorf("%q directive is not allowed here", d.name)
	case opensBlock && !rule.isBlock:
		return fmt.Errorf(`directive %q is not terminated by ";"`, d.name)
	case !opensBlock && rule.isBlock:
		return fmt.Errorf(`directive %q has no opening "{"`, d.name)
	case len(d.args) < rule.minArgs || len(d.args) > rule.maxArgs:
		return fmt.Errorf("invalid number of arguments in %q directive", d.name)
	case !rule.repeats && len(d.parent.own(d.name)) > 0:
		return fmt.Errorf("%q directive is duplicate", d.name)
	}
	if rule.check != nil {
		if err := rule.check(l, d); err != nil {
			return err
		}
	}
	d.parent.children = append(d.parent.children, d)
	l.all = append(l.all, d)
	return nil
}
