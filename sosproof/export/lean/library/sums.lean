/-! ## Sums -/

section
variable {n : Nat} {a b : Nat → M.R}

theorem total_unique {R : Type} [Field R] {sum : Nat → (Nat → R) → R} (zero : ∀ f, sum 0 f = 0)
    (succ : ∀ n f, sum (n + 1) f = sum n f + f (n + 1)) : sum = total := by
  funext n f; induction n <;> simp only [total, *]

theorem total_congr (h : ∀ k, 1 ≤ k ∧ k ≤ n → a k = b k) : total n a = total n b := by
  induction n with
  | zero => rfl
  | succ n ih => rw [total, total, ih fun k _ => h k (by omega), h _ (by omega)]

theorem total_add : total n (fun k => a k + b k) = total n a + total n b := by
  induction n <;> simp only [total] <;> grind only

theorem total_mul (c : M.R) : total n (fun k => c * a k) = c * total n a := by
  induction n <;> simp only [total] <;> grind only

theorem total_const (c : M.R) : total n (fun _ => c) = n * c := by
  induction n <;> simp only [total, Semiring.natCast_zero, Semiring.natCast_succ] <;> grind only

theorem total_swap (m) (t : Nat → Nat → M.R) :
    total n (fun i => total m (t i)) = total m fun j => total n (t · j) := by
  induction n <;> simp only [total, total_const, total_add, Semiring.mul_zero, *]

theorem total_delta (j) :
    total n (fun k => if k = j then 1 else 0) = (if 1 ≤ j ∧ j ≤ n then 1 else 0 : M.R) := by
  induction n <;> simp only [total] <;> grind only

theorem total_sign (one : 1 ≤ n) (h : ∀ k, 1 ≤ k ∧ k ≤ n → s.holds (a k)) :
    (s.add s).holds (total n a) := by
  induction one with
  | refl =>
    have first := Sign.holds_add (s := .eq) rfl (h 1 (by omega))
    cases s <;> exact first
  | step _ ih =>
    have more := Sign.holds_add (ih fun k _ => h k (by omega)) (h _ ⟨by omega, Nat.le_refl _⟩)
    cases s <;> first | exact more | trivial
end

theorem Point.Valid.bind {i : Index} {k} (v : p.Valid ρ) (real : i.size ≠ 0)
    (h : 1 ≤ k ∧ k ≤ (p.size i.size).1) : p.Valid (update ρ i k) :=
  choose i k v ((if_neg real).mpr h)

theorem sum (i : Index) (x : Holds p f) (real : i.size ≠ 0 := by decide) :
    Has p (f.sign.add f.sign) (.sum i f.difference) :=
  fun _ v => total_sign (p.size _).2 fun _ h => F.signed (x _ (v.bind real h))

theorem E.eval_update {e : E} {i k} (h : i ∉ e.free) : e.eval p (update ρ i k) = e.eval p ρ :=
  eval_free fun _ free => if_neg fun (same : _ = i) => h (same ▸ free)

def E.body : E → E | sum _ a => a | e => e

/-- A sum is linear. Its body is a combination of those on the left of the equations. -/
def linear (plan : Plan) (i : Index) (body : E) (parts : List (E × Equation))
    (ok : (i.size ≠ 0 && plan.clears (body.sub (combination (·.lhs.body) parts))
      && parts.all fun (c, q) => i ∉ c.free && q.lhs == .sum i q.lhs.body) = true := by
      decide +kernel) : Equation where
  lhs := .sum i body
  rhs := combination (·.rhs) parts
  ok {M p ρ} v := by
    simp only [Bool.and_eq_true, List.all_eq_true, decide_eq_true_eq, beq_iff_eq] at ok
    have ⟨⟨real, same⟩, all⟩ := ok
    refine (total_congr fun k h => Plan.same same (v.bind real h)).trans ?_
    clear ok same
    induction parts with
    | nil => exact (total_const 0).trans (Semiring.mul_zero _)
    | cons x rest ih =>
      have ⟨⟨outside, form⟩, others⟩ := List.forall_mem_cons.mp all
      simp only [combination, E.eval, total_add, ih others, E.eval_update outside, total_mul]
      rw [← x.2.ok v]; conv => rhs; rw [form]
      rfl

/-- A product with all its sums in front, the innermost first. -/
structure Prenex where
  bound : List Index
  factors : List E

def totals (p : Point M) (t : Env → M.R) : List Index → Env → M.R
  | [] => t
  | i :: rest => totals p (fun ρ => total (p.size i.size).1 fun k => t (update ρ i k)) rest

theorem totals_congr {a b : Env → M.R} {l} (real : ∀ i ∈ l, i.size ≠ 0)
    (h : ∀ ρ, p.Valid ρ → a ρ = b ρ) (v : p.Valid ρ) : totals p a l ρ = totals p b l ρ := by
  induction l generalizing a b with
  | nil => exact h ρ v
  | cons i l ih =>
    have ⟨first, rest⟩ := List.forall_mem_cons.mp real
    exact ih rest fun ρ v => total_congr fun k range => h _ (v.bind first range)

theorem totals_perm {t : Env → M.R} {a b} (h : List.Perm a b) : totals p t a = totals p t b := by
  induction h generalizing t with
  | nil => rfl
  | cons _ _ ih => exact ih
  | trans _ _ first second => exact first.trans second
  | swap i j l =>
    by_cases same : i = j
    · rw [same]
    refine congrArg (totals p · l) (funext fun ρ => (total_swap ..).trans ?_)
    refine total_congr fun _ _ => total_congr fun _ _ => congrArg t (funext fun k => ?_)
    simp only [update]; grind only

/-- The index and the body of a sum. A size is a sum of ones. -/
def E.summed : E → Option (Index × E)
  | sum i a => (i, a)
  | leaf (.size s) => some (⟨s, 0⟩, num 1)
  | _ => none

theorem E.eval_summed {e a : E} {i} (h : e.summed = some (i, a)) :
    e.eval p ρ = (sum i a).eval p ρ := by
  unfold summed at h; split at h <;> cases h
  · rfl
  · exact ((total_const 1).trans (Semiring.mul_one _)).symm

namespace Prenex
def eval (x : Prenex) (p : Point M) : Env → M.R := totals p (E.eval p · (product x.factors)) x.bound

def Means (x : Prenex) (p : Point M) (ρ) (e : E) :=
  (∀ i ∈ x.bound, i.size ≠ 0) ∧ x.eval p ρ = e.eval p ρ

/-- Moves one sum to the front, under a new name. -/
def pull (x : Prenex) (name : Nat) : Prenex :=
  match x.factors.findSome? fun e => e.summed.map (e, ·) with
  | none => x
  | some (e, i, a) =>
    let j : Index := ⟨i.size, name⟩
    let rest := x.factors.erase e
    if j.size ≠ 0 ∧ a.safe {} (update id i j) ∧ j ∉ (E.sum i a).free ∧ j ∉ (product rest).free
    then ⟨j :: x.bound, (a.map {} (update id i j)).factors ++ rest⟩ else x

/-- Beside δᵢⱼ, puts j for i, and then drops the sum over i, if there is one. -/
def merged (x : Prenex) (i j : Index) (rest : List E) : Prenex :=
  let moved := ((product rest).map {} (update id i j)).factors
  if i = j then ⟨x.bound, rest⟩
  else if ¬(product rest).safe {} (update id i j) then x
  else if i ∈ x.bound ∧ i.fits j ∧ i ∉ (product moved).free then ⟨x.bound.erase i, moved⟩
  else ⟨x.bound, moved ++ [.leaf (.delta i j)]⟩

/-- Uses the first factor if it is a δ, and sends it to the back. -/
def merge (x : Prenex) : Prenex :=
  match x.factors with
  | .leaf (.delta i j) :: rest => if j.name < i.name then x.merged i j rest else x.merged j i rest
  | e :: rest => ⟨x.bound, rest ++ [e]⟩
  | [] => x

def of (e : E) (names : List Nat) : Prenex :=
  let x := names.foldl pull ⟨[], e.factors⟩
  x.factors.length.repeat merge x

variable {x : Prenex} {e : E}

theorem Means.pull (h : x.Means p ρ e) (v : p.Valid ρ) (name) : (x.pull name).Means p ρ e := by
  unfold Prenex.pull; split
  · exact h
  rename_i s i a found
  dsimp only; split
  case isFalse => exact h
  rename_i ok
  have ⟨real, safe, fresh, outside⟩ := ok
  have ⟨s, among, opened⟩ := List.exists_of_findSome?_eq_some found
  obtain ⟨_, summed, ⟨⟩⟩ := Option.map_eq_some_iff.mp opened
  refine ⟨List.forall_mem_cons.mpr ⟨real, h.1⟩, (totals_congr h.1 (fun ρ _ => ?_) v).trans h.2⟩
  rw [product_perm (List.perm_cons_erase among), product, E.eval, E.eval_summed summed, E.eval,
    CommSemiring.mul_comm, ← total_mul]
  refine total_congr fun k _ => ?_
  simp only [product_append, E.eval_factors, E.eval_update outside]
  rw [CommSemiring.mul_comm, E.eval_rename safe fun l free => ?_]
  by_cases same : l = i
  · simp [update, same]
  · have : l ≠ ⟨i.size, name⟩ := fun e => fresh (e ▸ List.mem_filter.mpr ⟨free, by simpa⟩)
    simp [update, same, this]

theorem Means.merged {i j rest} (h : x.Means p ρ e) (v : p.Valid ρ)
    (form : ∀ ρ, (product x.factors).eval p ρ = (product (.leaf (.delta i j) :: rest)).eval p ρ) :
    (x.merged i j rest).Means p ρ e := by
  simp only [product, E.eval, Leaf.eval] at form
  unfold Prenex.merged; dsimp only; split
  · exact ⟨h.1, (totals_congr h.1 (fun ρ _ => by simp [*, Semiring.one_mul]) v).trans h.2⟩
  rename_i different; split
  · exact h
  rename_i safe
  generalize moved : ((product rest).map {} (update id i j)).factors = l
  have same ρ : (product x.factors).eval p ρ =
      (product l).eval p ρ * if ρ i = ρ j then 1 else 0 := by
    rw [form, CommSemiring.mul_comm]; split
    · rw [← moved, E.eval_factors, E.eval_rename (ρ' := ρ) (Decidable.not_not.mp safe)]
      intro k _; unfold update; split <;> simp [*]
    · simp only [Semiring.mul_zero]
  split
  · rename_i ok
    have real k (among : k ∈ x.bound.erase i) := h.1 k (List.mem_of_mem_erase among)
    refine ⟨real, .trans ?_ h.2⟩
    rw [eval, eval, totals_perm (List.perm_cons_erase ok.1)]
    refine totals_congr real (fun ρ v => ?_) v
    have range := (if_neg (h.1 i ok.1)).mp (v.fits ok.2.1)
    simp only [same, E.eval_update ok.2.2, total_mul]
    simp [update, Ne.symm different, total_delta, range, Semiring.mul_one]
  · refine ⟨h.1, (totals_congr h.1 (fun ρ _ => ?_) v).trans h.2⟩
    simp only [same, product_append, product, E.eval, Leaf.eval, Semiring.mul_one]

theorem Means.merge (h : x.Means p ρ e) (v : p.Valid ρ) : x.merge.Means p ρ e := by
  unfold Prenex.merge; split
  · rename_i form
    split <;> refine h.merged v fun ρ => ?_ <;> simp only [form, product, E.eval, Leaf.eval, eq_comm]
  · rename_i form
    exact ⟨h.1, (totals_congr h.1
      (fun _ _ => product_perm (form ▸ List.perm_append_singleton ..)) v).trans h.2⟩
  · exact h

theorem means (e names) (v : p.Valid ρ) : (of e names).Means p ρ e := by
  have pulled : (names.foldl pull ⟨[], e.factors⟩).Means p ρ e :=
    names.foldlRecOn (motive := (Means · p ρ e)) _ ⟨nofun, e.eval_factors⟩ fun _ h n _ => h.pull v n
  unfold of; dsimp only
  induction (names.foldl pull ⟨[], e.factors⟩).factors.length with
  | zero => exact pulled
  | succ _ ih => exact ih.merge v

def same (x y : Prenex) : Bool := x.bound.isPerm y.bound && x.factors.isPerm y.factors
end Prenex

/-- Two products of entries, deltas and sums that differ in the names and the order of their sums.
Each side comes with a fresh name for each of its sums. -/
def contract (a b : E) (left right : List Nat)
    (ok : (a == b || (Prenex.of a left).same (.of b right)) = true := by decide +kernel) :
    Equation where
  lhs := a
  rhs := b
  ok v := by
    simp only [Prenex.same, Bool.or_eq_true, Bool.and_eq_true, List.isPerm_iff, beq_iff_eq] at ok
    rcases ok with rfl | ⟨bound, factors⟩
    · rfl
    rw [← (Prenex.means a left v).2, ← (Prenex.means b right v).2]
    simp only [Prenex.eval, totals_perm bound, product_perm factors]
