// A list that any number of threads may read, without a lock, while one adds to its end.
#pragma once

#include <atomic>
#include <utility>

namespace og {

/// Its items are never moved or destroyed.
template <class Item>
class GrowingList {
 public:
  /// The oldest that passes the test, or null.
  template <class Test>
  const Item* find(const Test& test) const {
    for (const Link* link = first_.load(); link != nullptr; link = link->next.load()) {
      if (test(link->item)) return &link->item;
    }
    return nullptr;
  }

  template <class See>
  void for_each(const See& see) const {
    for (const Link* link = first_.load(); link != nullptr; link = link->next.load())
      see(link->item);
  }

  template <class... Parts>
  const Item& add(Parts&&... parts) {
    std::atomic<Link*>* end = &first_;
    while (end->load() != nullptr) end = &end->load()->next;
    *end = new Link{Item{std::forward<Parts>(parts)...}};
    return end->load()->item;
  }

 private:
  struct Link {
    Item item;
    std::atomic<Link*> next = nullptr;
  };

  std::atomic<Link*> first_ = nullptr;
};

}  // namespace og
