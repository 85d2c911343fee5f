/* Prints the attributes that events stand for, without opening them: "event_attrs LIST". */
#include "core/source/event_set/resolve.h"

static void print_attr(const struct perf_event_attr *attr)
{
	printf("type=%u config=%llu config1=%llu config2=%llu bp_type=%u ", attr->type,
	       attr->config, attr->config1, attr->config2, attr->bp_type);
	printf("exclude_user=%d exclude_kernel=%d exclude_hv=%d exclude_host=%d pinned=%d "
	       "precise_ip=%d\n",
	       attr->exclude_user, attr->exclude_kernel, attr->exclude_hv, attr->exclude_host,
	       attr->pinned, attr->precise_ip);
}

static struct error *print_list(struct event_resolver *resolver, const char *list)
{
	cleanup(event_specs_free) event_specs specs = {0};
	cleanup(event_list_free) event_list events = {0};

	TRY(event_specs_parse(list, &specs));
	vec_each(spec, &specs)
		TRY(event_resolve(resolver, spec, &events));
	vec_each(event, &events)
		vec_each(part, &(*event)->parts)
			print_attr(&part->attr);
	return NULL;
}

int main(int argc, char **argv)
{
	static const struct sampling sampling;
	struct event_resolver *resolver =
		event_resolver_create(&(struct event_context){&sampling}, PMU_ROOT, NULL);
	struct error *error = print_list(resolver, argc > 1 ? argv[1] : "cpu");
	int status = error != NULL;

	if (error)
		fprintf(stderr, "%s\n", error->message);
	error_destroy(error);
	event_resolver_destroy(resolver);
	return status;
}
