#include "jit/value/memo.h"

namespace og {
namespace {

thread_local Memo* current = nullptr;

}  // namespace

Memo::Memo() { current = this; }
Memo::~Memo() { current = nullptr; }

void Memo::forget() {
  if (current != nullptr) current->results_.clear();
}

std::shared_ptr<Rewritten> Memo::of(const Digest& key) {
  auto fresh = std::make_shared<Rewritten>();
  return current == nullptr ? fresh : current->results_.try_emplace(key, fresh).first->second;
}

}  // namespace og
