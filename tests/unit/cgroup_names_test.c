#include "core/source/identity/cgroup_names.h"
#include "tests/unit/unit.h"

#define SHORT "0123456789ab"
#define ID SHORT "cdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define POD "kubepods-burstable-pod6e1f_22.slice"

static void check(const char *text, const char *container, const char *unit)
{
	cleanup(cgroup_names_free) struct cgroup_names names = cgroup_names_parse(text);

	assert_string_equal(names.container ?: "none", container);
	assert_string_equal(names.unit ?: "none", unit);
}

TEST(each_runtime_is_known_under_either_cgroup_driver)
{
	check("0::/docker/" ID "\n", "docker:" SHORT, "none");
	check("0::/system.slice/docker-" ID ".scope\n", "docker:" SHORT, "none");
	check("0::/default/" ID "\n", "containerd:" SHORT, "none");
	check("0::/kubepods.slice/" POD "/cri-containerd-" ID ".scope\n", "containerd:" SHORT,
	      "none");
	check("0::/system.slice/containerd.service/" POD ":cri-containerd:" ID "\n",
	      "containerd:" SHORT, "none");
	check("0::/kubepods.slice/" POD "/crio-" ID ".scope/container\n", "cri-o:" SHORT, "none");
	check("4:cpu,cpuacct:/kubepods/burstable/pod6e1f-22/" ID "\n", "kubernetes:" SHORT, "none");
	check("0::/user.slice/user@1000.service/libpod-" ID ".scope\n", "podman:" SHORT, "none");
	check("0::/libpod_parent/libpod-" ID "\n", "podman:" SHORT, "none");
	check("0::/lxc.payload.web/system.slice/nginx.service\n", "lxc:web", "nginx.service");
	check("3:memory:/lxc/web\n", "lxc:web", "none");
}

TEST(a_containers_monitor_is_not_in_it)
{
	check("0::/libpod-conmon-" ID ".scope\n", "none", "libpod-conmon-" ID ".scope");
	check("0::/lxc.monitor.web\n", "none", "none");
	check("0::/system.slice/docker.service\n", "none", "docker.service");
}

TEST(of_several_hierarchies_the_most_telling_is_chosen)
{
	check("4:memory:/docker/" ID "\n0::/system.slice/containerd.service\n", "docker:" SHORT,
	      "none");
	check("4:memory:/other\n1:name=systemd:/system.slice/cron.service\n0::/\n", "none",
	      "cron.service");
	check("0::/user.slice/user@1000.service/app.slice/editor.scope\n", "none", "editor.scope");
}

TEST(malformed_text_gives_no_names)
{
	check("", "none", "none");
	check("\n\n:\n::\n0::relative\n0:://\n", "none", "none");
	check("0::/docker/" SHORT "\n", "none", "none");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_runtime_is_known_under_either_cgroup_driver),
		cmocka_unit_test(a_containers_monitor_is_not_in_it),
		cmocka_unit_test(of_several_hierarchies_the_most_telling_is_chosen),
		cmocka_unit_test(malformed_text_gives_no_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
