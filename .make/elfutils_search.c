/*
 * For `make static`: elfutils 0.192, as in Debian 13, leaves these out of its static libraries.
 * The root is the first member of its tree. No lock is needed, as no handle is shared.
 */
#include <search.h>
#include <stddef.h>

typedef int comparison(const void *, const void *);

void eu_search_tree_init(void **root);
void eu_search_tree_fini(void **root, void (*free_node)(void *));
void *eu_tsearch(const void *key, void **root, comparison *compare);
void *eu_tfind(const void *key, void **root, comparison *compare);
void *eu_tdelete(const void *key, void **root, comparison *compare);

void eu_search_tree_init(void **root)
{
	*root = NULL;
}

void eu_search_tree_fini(void **root, void (*free_node)(void *))
{
	tdestroy(*root, free_node);
	*root = NULL;
}

void *eu_tsearch(const void *key, void **root, comparison *compare)
{
	return tsearch(key, root, compare);
}

void *eu_tfind(const void *key, void **root, comparison *compare)
{
	return tfind(key, root, compare);
}

void *eu_tdelete(const void *key, void **root, comparison *compare)
{
	return tdelete(key, root, compare);
}
